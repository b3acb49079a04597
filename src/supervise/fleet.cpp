#include "supervise/fleet.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "supervise/aftermath.hpp"

namespace brood::detail {
namespace {

std::string describe_restart(std::optional<Duration> delay) {
  if (!delay) return "";
  if (*delay == Duration::zero()) return "; replacing it";
  return fmt::format("; replacing it in {} ms", *delay / std::chrono::milliseconds(1));
}

}  // namespace

Fleet::Fleet(unsigned size, const ReleasePtr& release) : slots_(size, Slot{.release = release}), policy_(size) {}

void Fleet::step(TimePoint now) {
  std::erase_if(workers_, [](const WorkerPtr& worker) { return worker->life.state == WorkerState::gone; });
  for (const auto& worker : workers_) {
    worker->seen.note_time(now);
    if (!worker->life.is_leaving()) step_staying(worker, now);
    if (worker->life.is_leaving()) step_leaving(*worker, now);
  }
  for (std::size_t number = 0; number < slots_.size(); ++number) fill(number, now);
}

void Fleet::step_staying(const WorkerPtr& worker, TimePoint now) {
  if (const auto fault = worker->fault(now)) {
    retire(*worker, DrainTerms::of(Departure::unhealthy, worker->rules(), now), *fault, now);
    if (!worker->on_trial) on_lost(worker, now);
    return;
  }
  if (worker->life.state == WorkerState::starting && !worker->obstacle(now))
    advance(worker->life, LifeEvent::passed_checks, now);
  if (worker->on_trial) return;
  if (worker->life.state == WorkerState::ready) advance(worker->life, LifeEvent::put_in_service, now);
  if (!worker->has_come_up(now)) return;
  slots_[worker->slot].came_up = true;
  policy_.app_came_up();
}

void Fleet::step_leaving(SupervisedWorker& worker, TimePoint now) {
  if (worker.seen.exit) {
    advance(worker.life, LifeEvent::exited, now);
    const auto cuts = describe_cuts(Cuts::of(worker));
    if (!cuts.empty()) notices.push_back(fmt::format("worker {} has left: {}", worker.slot, cuts));
    return;
  }
  if (worker.has_drained(now)) advance(worker.life, LifeEvent::drained, now);
  const auto deadline = std::max(worker.terms.handler_from, worker.life.since) + worker.rules().kill_timeout;
  const bool is_late = worker.life.state == WorkerState::stopping && now >= deadline;
  if ((!is_late && !worker.is_stuck()) || std::exchange(worker.must_be_killed, true)) return;
  if (worker.life.since < now || is_late)
    notices.push_back(fmt::format("worker {} did not stop in time and was killed", worker.slot));
}

void Fleet::on_lost(const WorkerPtr& worker, TimePoint now) {
  auto& seat = slots_[worker->slot];
  seat.expected = worker->legacy();
  seat.worker = nullptr;
  last_lost_ = worker;
  if (!fills_) return;
  const bool blocked = worker->seen.refusal.has_value();
  const auto delay = policy_.after_death(
      worker->slot,
      {.uptime = now - worker->life.started, .was_ready = worker->life.ready_at.has_value(), .blocked = blocked});
  seat.next_start = delay ? std::optional(now + *delay) : std::nullopt;
  ++seat.restarts;
  // What blocks an app at its start blocks every slot, and is said once, when the app is given up.
  if (delay || !blocked)
    notices.push_back(fmt::format("worker {} {}{}", worker->slot, worker->life.why, describe_restart(delay)));
}

void Fleet::fill(std::size_t slot, TimePoint now) {
  auto& seat = slots_[slot];
  if (!fills_ || seat.worker || !seat.release || seat.is_reserved) return;
  if (seat.next_start ? now < *seat.next_start : !policy_.came_up()) return;
  // Two copies of a job must not run at once.
  const auto is_job_here = [&](const WorkerPtr& worker) {
    return worker->slot == slot && worker->life.state != WorkerState::gone && !worker->is_server() &&
           !worker->seen.first_listened_at;
  };
  if (std::ranges::any_of(workers_, is_job_here)) return;
  seat.worker = start(slot, seat.release, seat.cohort, now);
}

WorkerPtr Fleet::start(std::size_t slot, const ReleasePtr& release, int cohort, TimePoint now) {
  const auto& seat = slots_.at(slot);
  auto worker = workers_.emplace_back(std::make_shared<SupervisedWorker>());
  worker->id = ++last_id_;
  worker->slot = slot;
  worker->release = release;
  // One that is checked by itself is admitted by itself, so it can share a socket with no other.
  worker->cohort = release->rules.checks_readiness() ? new_cohort() : cohort;
  worker->expected = seat.worker ? seat.worker->legacy() : seat.expected;
  worker->life = {.started = now};
  if (!release->rules.health_path.empty())
    worker->seen.health_obstacle = "did not answer GET " + release->rules.health_path;
  return worker;
}

WorkerPtr Fleet::start_on_trial(std::size_t slot, const ReleasePtr& release, int cohort, TimePoint now) {
  auto worker = start(slot, release, cohort, now);
  worker->on_trial = true;
  return worker;
}

WorkerPtr Fleet::install(const WorkerPtr& worker, Departure departure, TimePoint now) {
  auto old = vacate(worker->slot, departure, now);
  auto& seat = slots_[worker->slot];
  seat.worker = worker;
  seat.release = worker->release;
  seat.cohort = worker->cohort;
  seat.next_start = now;
  seat.is_reserved = false;
  worker->on_trial = false;
  advance(worker->life, LifeEvent::put_in_service, now);
  return old;
}

WorkerPtr Fleet::vacate(std::size_t slot, Departure departure, TimePoint now) {
  auto& seat = slots_.at(slot);
  if (!seat.worker) return nullptr;
  seat.expected = seat.worker->legacy();
  retire(*seat.worker, DrainTerms::of(departure, seat.worker->rules(), now), "was retired", now);
  return std::exchange(seat.worker, nullptr);
}

void Fleet::retire(SupervisedWorker& worker, const DrainTerms& terms, std::string_view why, TimePoint now) {
  if (!advance(worker.life, LifeEvent::retired, now, why)) return worker.terms.tighten(terms);
  worker.terms = terms;
  limit_lingering(worker.slot, now);
}

// Each runs its timers and holds its memory, so quick deploys must not pile them up.
void Fleet::limit_lingering(std::size_t slot, TimePoint now) {
  std::size_t newer = 0;
  for (auto each = workers_.rbegin(); each != workers_.rend(); ++each) {
    auto& worker = **each;
    if (worker.slot == slot && worker.life.state == WorkerState::draining && ++newer > most_lingering)
      worker.terms.tighten(DrainTerms::of(Departure::unhealthy, worker.rules(), now));
  }
}

void Fleet::resize(std::size_t size) {
  slots_.resize(size);
  policy_.resize(size);
}

bool Fleet::has_come_up() const {
  const auto has_tried = [](const Slot& seat) { return seat.came_up || seat.restarts > 0; };
  return policy_.came_up() && std::ranges::all_of(slots_, has_tried);
}

}  // namespace brood::detail
