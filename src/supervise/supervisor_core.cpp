#include "supervise/supervisor_core.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "supervise/balance.hpp"

namespace brood::detail {

void SupervisorCore::step(const Surroundings& surroundings, TimePoint now) {
  fleet_.step(now);
  if (!rollout_ && !is_stopping_ && surroundings.is_free_to_replace)
    replace_one_over_memory(surroundings.spare_memory, now);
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
  if (!slot || is_stopping_) return;
  if (!failure) return void(++fleet_.slot(*slot).restarts);
  fleet_.notices.push_back(fmt::format("worker {} could not be replaced: {}", *slot, *failure));
  next_replacement_ = now + RestartPolicy::longest_delay;
}

bool SupervisorCore::abort_rollout(std::string why, TimePoint now) {
  if (!rollout_ || sick_slot_) return false;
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
  const auto worker = *sick;
  const bool has_room = !spare_memory || *spare_memory > worker->seen.fresh_memory / 4 * 5;
  fleet_.notices.push_back(fmt::format("worker {} {}; replacing it{}", worker->slot, worker->describe_memory(),
                                       has_room ? "" : " once it has left, as the cgroup has no room for both"));
  sick_slot_ = worker->slot;
  begin({.release = worker->release,
         .first = worker->slot,
         .end = worker->slot + 1,
         .stops_first = !has_room,
         .departure = Departure::unhealthy},
        now);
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
  switch (worker.life.state) {
    case WorkerState::on_probation: return {std::max(share, Admission::last_resort), true};
    // Most of the clients that it gives up should not come straight back.
    case WorkerState::serving: return {worker.surplus_clients > 0 ? 0.2 : 1 - share, false};
    case WorkerState::standing_by: return {Admission::last_resort, false};
    default: return {0, false};
  }
}

TrafficTerms SupervisorCore::traffic_terms_of(const SupervisedWorker& worker) const noexcept {
  const auto state = worker.life.state;
  const auto* probation = rollout_ ? rollout_->probation() : nullptr;
  TrafficTerms terms{.reads_datagrams = state == WorkerState::on_probation || state == WorkerState::serving,
                     .gives_up_clients = state == WorkerState::standing_by};
  if (probation != nullptr && terms.reads_datagrams) terms.close_rate = probation->close_rate();
  return terms;
}

bool SupervisorCore::is_steady(TimePoint now) const {
  const auto is_settled = [&](const WorkerPtr& worker) {
    return worker->life.state == WorkerState::serving && worker->has_come_up(now);
  };
  return !rollout_ && fleet_.workers().size() == fleet_.slots().size() &&
         std::ranges::all_of(fleet_.workers(), is_settled);
}

}  // namespace brood::detail
