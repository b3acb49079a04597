#include "supervise/supervisor_core.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "supervise/balance.hpp"

namespace brood::detail {

void SupervisorCore::step(const Surroundings& surroundings, TimePoint now) {
  fleet_.step(now);
  const auto is_free = [&] { return !rollout_ && !is_stopping_ && surroundings.is_free_to_replace; };
  if (is_free() && std::exchange(is_due_, false)) begin_scheduled_run(now);
  if (is_free() || canary() != nullptr) replace_one_over_memory(surroundings.spare_memory, now);
  for (const auto& worker : fleet_.workers()) {
    if (!rollout_ && !worker->on_trial)
      advance(worker->life, worker->is_paused ? LifeEvent::traffic_handed_over : LifeEvent::put_in_service, now);
  }
  if (rollout_) rollout_->step(now);
  if (rollout_ && rollout_->is_over()) end_rollout(now);
  if (!rollout_ && !is_stopping_) balance(now);
}

std::shared_ptr<const RolloutRun> SupervisorCore::begin(Rollout rollout, TimePoint now) {
  for (const auto& worker : fleet_.workers()) worker->surplus_clients = 0;
  return rollout_ = std::make_shared<RolloutRun>(std::move(rollout), fleet_, now);
}

void SupervisorCore::end_rollout(TimePoint now) {
  const auto failure = std::exchange(rollout_, nullptr)->outcome().failure;
  const auto slot = std::exchange(sick_slot_, std::nullopt);
  const auto notice = std::exchange(failure_notice_, {});
  if (slot && !failure) ++fleet_.slot(*slot).restarts;
  if (!failure || notice.empty() || is_stopping_) return;
  fleet_.notices.push_back(fmt::format("{}: {}", notice, *failure));
  next_replacement_ = now + RestartPolicy::longest_delay;
}

bool SupervisorCore::abort_rollout(std::string why, TimePoint now) {
  if (!rollout_ || !failure_notice_.empty()) return false;
  rollout_->abort(std::move(why), true, now);
  return true;
}

std::vector<WorkerPtr> SupervisorCore::shrink(std::size_t size, TimePoint now) {
  std::vector<WorkerPtr> retired;
  for (auto slot = size; slot < fleet_.slots().size(); ++slot) {
    if (auto worker = fleet_.vacate(slot, Departure::replaced, now)) retired.push_back(std::move(worker));
  }
  fleet_.resize(size);
  return retired;
}

std::vector<WorkerPtr> SupervisorCore::vacate(Departure departure, TimePoint now) {
  std::vector<WorkerPtr> retired;
  for (std::size_t slot = 0; slot < fleet_.slots().size(); ++slot) {
    fleet_.slot(slot).is_reserved = true;
    if (auto worker = fleet_.vacate(slot, departure, now)) retired.push_back(std::move(worker));
  }
  return retired;
}

void SupervisorCore::refill() noexcept {
  for (std::size_t slot = 0; slot < fleet_.slots().size(); ++slot) fleet_.slot(slot).is_reserved = false;
}

void SupervisorCore::stop_starting(TimePoint now) {
  is_stopping_ = true;
  fleet_.stop_filling();
  if (rollout_) rollout_->abort("the app is stopping", false, now);
}

void SupervisorCore::retire_all(int signal, TimePoint began, TimePoint now) {
  for (const auto& worker : fleet_.workers()) {
    auto terms = DrainTerms::of(Departure::stopping, worker->rules(), began);
    // An app that was promised another signal gets that one, whichever came.
    if (terms.signal == SIGTERM) terms.signal = signal;
    fleet_.retire(*worker, terms, "was stopped", now);
  }
}

// One at a time, until the last has left, since each replacement needs memory of its own.
void SupervisorCore::replace_one_over_memory(std::optional<std::uint64_t> spare_memory, TimePoint now) {
  const auto& workers = fleet_.workers();
  const auto sick = std::ranges::find_if(workers, [](const WorkerPtr& worker) {
    return worker->life.state == WorkerState::serving && worker->is_over_memory();
  });
  const auto is_on_its_way = [&](const WorkerPtr& worker) {
    return worker->life.is_leaving() && !worker->lingers(now);
  };
  if (sick == workers.end() || now < next_replacement_ || std::ranges::any_of(workers, is_on_its_way)) return;
  const auto& worker = *sick;
  // A canary may last for days, and leaves no room for another rollout. Its workers can stand in for this one.
  if (rollout_) {
    if (std::ranges::count(workers, WorkerState::starting, [](const WorkerPtr& each) { return each->life.state; }) > 0)
      return;
    fleet_.notices.push_back(fmt::format("worker {} {}; replacing it", worker->slot, worker->describe_memory()));
    ++fleet_.slot(worker->slot).restarts;
    fleet_.vacate(worker->slot, Departure::unhealthy, now);
    return;
  }
  const bool has_room = !spare_memory || *spare_memory > worker->seen.fresh_memory / 4 * 5;
  fleet_.notices.push_back(fmt::format("worker {} {}; replacing it{}", worker->slot, worker->describe_memory(),
                                       has_room ? "" : " once it has left, as the cgroup has no room for both"));
  sick_slot_ = worker->slot;
  failure_notice_ = fmt::format("worker {} could not be replaced", worker->slot);
  begin({.release = worker->release,
         .first = worker->slot,
         .end = worker->slot + 1,
         .stops_first = !has_room,
         .departure = Departure::unhealthy},
        now);
}

void SupervisorCore::begin_scheduled_run(TimePoint now) {
  const auto& slots = fleet_.slots();
  const auto serves = [](const Fleet::Slot& slot) { return slot.worker && slot.worker->is_server(); };
  if (std::ranges::any_of(slots, serves)) {
    fleet_.notices.emplace_back("reloading, as its schedule says");
    failure_notice_ = "the scheduled reload failed";
    begin({.release = slots.front().release}, now);
    return;
  }
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    if (slots[slot].worker)
      fleet_.notices.push_back(fmt::format("worker {} still runs at its next time, and is stopped first", slot));
    fleet_.run_again(slot, now);
  }
}

void SupervisorCore::balance(TimePoint now) {
  constexpr Duration shortest_round = std::chrono::milliseconds(800);
  std::vector<SupervisedWorker*> serving;
  std::vector<WorkerLoad> loads;
  for (const auto& worker : fleet_.workers()) {
    const auto& seen = worker->seen;
    if (worker->life.state != WorkerState::serving || !seen.reported_at || seen.ports.empty()) continue;
    if (*seen.reported_at < balanced_at_ + shortest_round) return;
    serving.push_back(worker.get());
    loads.push_back({seen.requests_per_second, seen.traffic.clients, seen.cpu_share});
  }
  balanced_at_ = now;
  ++balance_round_;
  for (std::size_t index = 0; const unsigned surplus : surplus_clients(loads))
    serving[index++]->surplus_clients = surplus;
}

Admission SupervisorCore::admission_of(const SupervisedWorker& worker) const noexcept {
  const auto* probation = rollout_ ? rollout_->probation() : nullptr;
  const double share = probation != nullptr && rollout_->is_in_batch(worker.slot) ? probation->share() : 0;
  const auto release = reinterpret_cast<std::uintptr_t>(worker.release.get());
  switch (worker.life.state) {
    case WorkerState::on_probation: return {std::max(share, Admission::last_resort), true, release};
    // Most of the clients that it gives up should not come straight back.
    case WorkerState::serving: return {worker.surplus_clients > 0 ? 0.2 : 1 - share, false, release};
    case WorkerState::standing_by: return {Admission::last_resort, false, release};
    default: return {0, false};
  }
}

TrafficTerms SupervisorCore::traffic_terms_of(const SupervisedWorker& worker) const noexcept {
  const auto state = worker.life.state;
  const auto* probation = rollout_ ? rollout_->probation() : nullptr;
  TrafficTerms terms{.reads_datagrams = state == WorkerState::on_probation || state == WorkerState::serving,
                     .gives_up_clients = state == WorkerState::standing_by};
  if (probation != nullptr && terms.reads_datagrams) terms.close_rate = probation->close_rate();
  if (canary() != nullptr) terms.times_requests = true;
  return terms;
}

bool SupervisorCore::is_steady(TimePoint now) const {
  const auto is_settled = [&](const WorkerPtr& worker) {
    return worker->life.state == WorkerState::serving && worker->has_come_up(now);
  };
  std::size_t wanted = 0;
  for (std::size_t slot = 0; slot < fleet_.slots().size(); ++slot) wanted += fleet_.has_ended(slot) ? 0U : 1U;
  return !rollout_ && !is_due_ && fleet_.workers().size() == wanted &&
         std::ranges::all_of(fleet_.workers(), is_settled);
}

}  // namespace brood::detail
