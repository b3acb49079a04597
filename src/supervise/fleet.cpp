#include "supervise/fleet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "supervise/aftermath.hpp"

namespace brood::detail {
namespace {

std::string describe_restart(std::optional<Duration> delay) {
  if (!delay) return "";
  if (*delay == Duration::zero()) return "; replacing it";
  return fmt::format("; replacing it in {} ms", *delay / std::chrono::milliseconds(1));
}

}  // namespace

Fleet::Fleet(unsigned size, const ReleasePtr& release) : slots_(size, Slot{.release = release}), policy_(size) {
  if (release->rules.restart.starts_at_once) return;
  policy_.app_came_up();
  for (std::size_t slot = 0; slot < size; ++slot) policy_.set_ended(slot, true);
}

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
  // A job that is done before its trial is over has passed it.
  if (worker->on_trial && worker->has_completed()) return;
  if (const auto fault = worker->fault(now)) {
    worker->was_lost = true;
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
  const auto& rules = worker->rules().restart;
  const auto record = worker->record(now);
  const bool blocked = record.blocked;
  const auto delay = policy_.after_death(worker->slot, record, rules);
  seat.next_start = delay ? std::optional(now + *delay) : std::nullopt;
  if (has_ended(worker->slot)) {
    seat.last_result = {worker->life.why, worker->has_completed(), now};
    const bool was_given_up = rules.restarts && !seat.last_result->ok;
    notices.push_back(fmt::format("worker {} {}{}", worker->slot, worker->life.why,
                                  was_given_up ? "; it has died young too often, and is not restarted" : ""));
    return;
  }
  ++seat.restarts;
  // What blocks an app at its start blocks every slot, and is said once, when the app is given up.
  if (delay || !blocked)
    notices.push_back(fmt::format("worker {} {}{}", worker->slot, worker->life.why, describe_restart(delay)));
}

void Fleet::fill(std::size_t slot, TimePoint now) {
  auto& seat = slots_[slot];
  if (!fills_ || seat.worker || !seat.release || seat.is_reserved || has_ended(slot)) return;
  if (seat.next_start ? now < *seat.next_start : !policy_.came_up()) return;
  // Two copies of a job must not run at once.
  const auto is_job_here = [&](const WorkerPtr& worker) {
    const bool may_overlap = (worker->is_server() || worker->seen.first_listened_at) && !worker->rules().never_overlaps;
    return worker->slot == slot && worker->life.state != WorkerState::gone && !may_overlap;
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
  policy_.set_ended(worker->slot, false);
  worker->on_trial = false;
  advance(worker->life, LifeEvent::put_in_service, now);
  return old;
}

WorkerPtr Fleet::vacate(std::size_t slot, Departure departure, TimePoint now) {
  auto& seat = slots_.at(slot);
  if (!seat.worker) return nullptr;
  seat.expected = seat.worker->legacy();
  auto& worker = *seat.worker;
  worker.was_lost = worker.is_over_memory();
  retire(worker, DrainTerms::of(departure, worker.rules(), now),
         worker.was_lost ? worker.describe_memory() : "was retired", now);
  return std::exchange(seat.worker, nullptr);
}

void Fleet::retire(SupervisedWorker& worker, const DrainTerms& terms, std::string_view why, TimePoint now) {
  if (!advance(worker.life, LifeEvent::retired, now, why)) {
    worker.terms.tighten(terms);
    return;
  }
  worker.terms = terms;
  limit_lingering(worker.slot, now);
}

// Each runs its timers and holds its memory, so quick deploys must not pile them up.
void Fleet::limit_lingering(std::size_t slot, TimePoint now) {
  std::size_t newer = 0;
  for (const auto& each : workers_ | std::views::reverse) {
    auto& worker = *each;
    if (worker.slot == slot && worker.life.state == WorkerState::draining && ++newer > most_lingering)
      worker.terms.tighten(DrainTerms::of(Departure::unhealthy, worker.rules(), now));
  }
}

void Fleet::run_again(std::size_t slot, TimePoint now) {
  vacate(slot, Departure::restarting, now);
  policy_.set_ended(slot, false);
  slots_[slot].next_start = now;
}

bool Fleet::has_finished() const {
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (!has_ended(slot) || slots_[slot].is_reserved || !slots_[slot].release->rules.restart.schedule.empty())
      return false;
  }
  // One that has not run yet waits for a command.
  return slots_.front().last_result.has_value();
}

void Fleet::resize(std::size_t size) {
  slots_.resize(size);
  policy_.resize(size);
}

bool Fleet::has_come_up() const {
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (!slots_[slot].came_up && slots_[slot].restarts == 0 && !has_ended(slot)) return false;
  }
  return policy_.came_up();
}

}  // namespace brood::detail
