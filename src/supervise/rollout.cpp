#include "supervise/rollout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/seconds.hpp"

namespace brood::detail {

namespace {

/// They were other requests than the new worker's, so they count for little, and at their worst.
RequestTally past_requests(const Observations& seen) {
  const double count = std::min(seen.traffic.answered, 100.0);
  const double lately = seen.errors_per_second / std::max(seen.requests_per_second, 1.0);
  return {count, count,
          std::ceil(count * std::clamp(lately, seen.traffic.failed / std::max(seen.traffic.answered, 1.0), 1.0))};
}

}  // namespace

RolloutRun::RolloutRun(Rollout plan, Fleet& fleet, TimePoint now)
    : plan_(std::move(plan)),
      fleet_(&fleet),
      size_before_(fleet.slots().size()),
      previous_(fleet.slots().back().release),
      next_(plan_.first) {
  if (plan_.end == Rollout::all) plan_.end = size_before_;
  fleet.resize(std::max(size_before_, plan_.end));
  clear_batch(now);
}

void RolloutRun::step(TimePoint now) {
  if (phase_ == Phase::clearing) {
    const auto has_left = [&](const WorkerPtr& worker) {
      return worker->life.state == WorkerState::gone || worker->lingers(now);
    };
    if (std::ranges::all_of(outcome_.retired, has_left)) start_batch(now);
    return;
  }
  if (phase_ == Phase::over || !check_candidates(now)) return;
  const bool have_completed = std::ranges::all_of(candidates_, &SupervisedWorker::has_completed);
  if (phase_ == Phase::probation && !have_completed) {
    step_probation(now);
    return;
  }
  const auto is_up = [&](const WorkerPtr& worker) { return worker->has_come_up(now) || worker->has_completed(); };
  if (!have_completed && (lapse_since_ || !std::ranges::all_of(candidates_, is_up))) return;
  if (!have_completed && (plan_.canary_share || plan_.probation > Duration::zero()) && next_ == plan_.first) {
    begin_probation(now);
  } else {
    commit_batch(now);
  }
}

void RolloutRun::note_retired(WorkerPtr worker) {
  if (worker) outcome_.retired.push_back(std::move(worker));
}

// A job between two runs is not run early by a reload. It only gets the new release.
bool RolloutRun::is_left_waiting(std::size_t slot) const {
  const auto& seat = fleet_->slots()[slot];
  return !plan_.stops_first && fleet_->has_ended(slot) && seat.expected.listens != true &&
         !plan_.release->rules.restart.schedule.empty();
}

void RolloutRun::clear_batch(TimePoint now) {
  phase_ = Phase::clearing;
  for (auto number = next_; number < batch_end(); ++number) {
    auto& slot = fleet_->slot(number);
    const auto old = slot.worker;
    auto& expected = expected_[number] = old ? old->legacy() : slot.expected;
    const bool may_overlap =
        expected.listens == true && !plan_.release->rules.never_overlaps && !(old && old->rules().never_overlaps);
    if (old && !plan_.stops_first && plan_.keeps_serving)
      expected.require(old->seen.ports, old->life.started, number, *old->release, *plan_.release);
    if (!plan_.keeps_ports) expected.required.clear();
    if (!plan_.keeps_serving && expected.listens == true) expected.listens.reset();
    if (!plan_.stops_first && may_overlap) continue;
    if (old) baseline_.add(past_requests(old->seen));
    slot.is_reserved = true;
    note_retired(fleet_->vacate(number, Departure::restarting, now));
  }
}

void RolloutRun::start_batch(TimePoint now) {
  phase_ = Phase::starting;
  const int cohort = fleet_->new_cohort();
  for (auto number = next_; number < batch_end(); ++number) {
    if (is_left_waiting(number)) continue;
    candidates_.push_back(fleet_->start_on_trial(number, plan_.release, cohort, now));
    candidates_.back()->expected = expected_.at(number);
  }
}

bool RolloutRun::check_candidates(TimePoint now) {
  const auto limit = plan_.release->rules.warm_up_timeout();
  const auto blame = [&](const WorkerPtr& worker, std::string_view cause) {
    outcome_.suspects = {worker};
    fail(fmt::format("the new worker {} {}: it {}", worker->slot,
                     probation_ ? "failed on probation" : "did not come up", cause),
         Departure::unhealthy, now);
    return false;
  };
  bool has_lapse = false;
  for (const auto& worker : std::vector(candidates_)) {
    if (worker->life.is_leaving()) return blame(worker, worker->life.why);
    const auto lapse = worker->life.ready_at ? worker->lapse(now) : std::nullopt;
    if (!lapse) continue;
    has_lapse = true;
    lapse_since_ = lapse_since_.value_or(now);
    if (now - *lapse_since_ < limit) continue;
    // They would not notice a request to drain.
    for (const auto& each : candidates_) each->must_be_killed |= each->is_blocked(now);
    return blame(worker, fmt::format("{}, after {} s", *lapse, in_seconds(limit)));
  }
  if (!has_lapse) lapse_since_.reset();
  return true;
}

void RolloutRun::begin_probation(TimePoint now) {
  phase_ = Phase::probation;
  RequestTally past;
  for (const auto& slot : fleet_->slots()) {
    if (slot.worker) past.add(past_requests(slot.worker->seen));
  }
  for (const auto& worker : candidates_) advance(worker->life, LifeEvent::probation_began, now);
  if (plan_.canary_share) {
    canary_.emplace(*plan_.canary_share, now);
    for (const auto& worker : fleet_->workers()) canary_->count(*worker, true);
    judge_canary_afresh(now);
    return;
  }
  probation_.emplace(plan_.probation, now, past);
  // What came before does not count.
  probation_->record({.old = baseline_, .requests_per_second = take_sample().requests_per_second}, now);
}

Probation::Sample RolloutRun::take_sample() {
  Probation::Sample sample{.has_lapse = lapse_since_.has_value()};
  for (const auto& worker : fleet_->workers()) {
    if (worker->life.is_leaving()) continue;
    const auto& traffic = worker->seen.traffic;
    const RequestTally total{traffic.started, traffic.answered, traffic.failed};
    auto& side = worker->on_trial ? sample.fresh : sample.old;
    side.add(total);
    side.add(std::exchange(counted_[worker->id], total), -1);
    sample.requests_per_second += worker->seen.requests_per_second;
    if (!worker->on_trial) sample.old_in_progress += traffic.in_progress;
  }
  return sample;
}

void RolloutRun::step_probation(TimePoint now) {
  probation_->record(take_sample(), now);
  const auto limit = plan_.release->rules.warm_up_timeout();
  const bool hangs = probation_->unanswered_for() >= limit;
  if (auto worse = probation_->failure(); worse || hangs) {
    outcome_.suspects = candidates_;
    const auto silence =
        fmt::format("the new workers left most requests unanswered for {} s, unlike the old ones", in_seconds(limit));
    fail(worse.value_or(silence), hangs ? Departure::unhealthy : Departure::replaced, now);
    return;
  }
  if (canary_) {
    step_canary(now);
    return;
  }
  const auto event = probation_->share() == 1 ? LifeEvent::traffic_handed_over : LifeEvent::put_in_service;
  for (auto number = next_; number < batch_end(); ++number) {
    if (const auto& old = fleet_->slot(number).worker) advance(old->life, event, now);
  }
  // Their last counts have come by the time that their loops have turned again.
  const auto ended_at = probation_->ended_at();
  const auto has_lasted = [&](const WorkerPtr& worker) {
    if (worker->has_completed()) return true;
    return worker->has_come_up(now) && (!worker->is_server() || worker->seen.responsive_at >= *ended_at);
  };
  if (!ended_at || lapse_since_ || !std::ranges::all_of(candidates_, has_lasted)) return;
  if (candidates_.front()->is_server()) outcome_.judgement = probation_->summary();
  commit_batch(now);
}

void RolloutRun::judge_canary_afresh(TimePoint now) {
  judged_since_ = now;
  probation_ = Probation::at_share(canary_->share, now);
  probation_->record({.requests_per_second = take_sample().requests_per_second}, now);
}

void RolloutRun::step_canary(TimePoint now) {
  constexpr Duration shortest_round = std::chrono::minutes(1);
  constexpr double fewest_in_a_round = 1000;
  for (const auto& worker : fleet_->workers()) {
    if (!worker->life.is_leaving()) canary_->count(*worker);
  }
  if (lapse_since_ || probation_->unanswered_for() > Duration::zero()) return;
  if (canary_->is_promoted) {
    outcome_.judgement = canary_->summary();
    commit_batch(now);
  } else if (now - judged_since_ >= shortest_round && probation_->fresh_requests().answered >= fewest_in_a_round) {
    judge_canary_afresh(now);  // Hours of good answers would hide code that goes bad late.
  }
}

void RolloutRun::promote(double share, TimePoint now) {
  canary_->is_promoted |= share >= 1;
  if (canary_->is_promoted) return;
  canary_->share = share;
  judge_canary_afresh(now);
}

void RolloutRun::commit_batch(TimePoint now) {
  probation_.reset();
  for (const auto& worker : std::exchange(candidates_, {})) note_retired(fleet_->install(worker, plan_.departure, now));
  for (const auto end = batch_end(); next_ < end; ++next_) {
    fleet_->slot(next_).release = plan_.release;
    fleet_->slot(next_).is_reserved = false;
  }
  phase_ = Phase::over;
  if (next_ < plan_.end) clear_batch(now);
}

void RolloutRun::abort(std::string why, bool undo, TimePoint now) {
  if (!undo) previous_ = nullptr;
  if (!is_over()) fail(std::move(why), Departure::replaced, now);
}

void RolloutRun::fail(std::string why, Departure departure, TimePoint now) {
  if (!outcome_.failure) outcome_.failure = std::move(why);
  probation_.reset();
  lapse_since_.reset();
  for (const auto& worker : std::exchange(candidates_, {})) {
    // One that has had no clients has no request to wait for, and one in an emptied slot is waited for.
    const bool may_take_its_time =
        worker->life.state == WorkerState::on_probation && !fleet_->slot(worker->slot).is_reserved;
    const auto manner = may_take_its_time ? departure : Departure::restarting;
    if (!worker->life.is_leaving())
      fleet_->retire(*worker, DrainTerms::of(manner, worker->rules(), now), "was withdrawn", now);
    note_retired(worker);
  }
  for (auto number = next_; number < batch_end(); ++number) {
    auto& slot = fleet_->slot(number);
    slot.is_reserved = false;
    if (slot.worker) advance(slot.worker->life, LifeEvent::put_in_service, now);
  }
  for (auto number = size_before_; number < fleet_->slots().size(); ++number)
    note_retired(fleet_->vacate(number, Departure::replaced, now));
  fleet_->resize(size_before_);
  phase_ = Phase::over;
  const auto done = std::min(next_, size_before_);
  if (!previous_ || done <= plan_.first) return;
  plan_ = {.release = std::exchange(previous_, nullptr), .first = plan_.first, .end = done, .at_once = plan_.at_once};
  next_ = plan_.first;
  clear_batch(now);
}

}  // namespace brood::detail
