#pragma once

#include <map>

#include "supervise/canary.hpp"
#include "supervise/fleet.hpp"

namespace brood::detail {

/// A change of workers, as data. A reload, a rolling one, a canary, a restart, a rollback, more slots and the
/// replacement of a sick worker differ only in these values.
struct Rollout {
  static constexpr std::size_t all = std::numeric_limits<std::size_t>::max();

  /// A reload of every slot, with the checks that the release's rules ask for.
  static Rollout reload(const ReleasePtr& release) {
    return {.release = release, .probation = release->rules.probation, .keeps_ports = true};
  }

  ReleasePtr release;
  /// The slots, which are added if there are not so many yet.
  std::size_t first = 0;
  std::size_t end = all;
  std::size_t at_once = all;
  /// The old workers leave before the new ones start, and clients wait. Always so for workers that are not servers, or
  /// must never overlap.
  bool stops_first = false;
  /// For the first batch.
  Duration probation{};
  /// In place of that: the share of the traffic that the batch keeps, for as long as it takes to be promoted.
  std::optional<double> canary_share{};
  /// Whether a new worker must open the ports of the one that it replaces.
  bool keeps_ports = false;
  /// Whether it must listen at all, if that one did.
  bool keeps_serving = true;
  /// On what terms the old workers leave, once the new ones have their slots.
  Departure departure = Departure::replaced;
};

struct RolloutOutcome {
  /// "the new worker 0 did not come up: it exited with code 1".
  std::optional<std::string> failure;
  /// Whose stderr may explain that.
  std::vector<WorkerPtr> suspects;
  /// What a probation found, if there was one and it was passed.
  std::string judgement;
  /// Old or new, all that it retired.
  std::vector<WorkerPtr> retired;
};

/// Carries a rollout out on a fleet, with no I/O. One that fails leaves each slot to its old worker, and rolls the
/// slots that were done back to their old release.
class RolloutRun {
 public:
  RolloutRun(Rollout plan, Fleet& fleet, TimePoint now);

  void step(TimePoint now);
  /// Fails it at once. Unless `undo`, slots that are done keep the new release.
  void abort(std::string why, bool undo, TimePoint now);

  /// While there is a `canary`: gives it another share, or with all of the traffic lets the rollout finish.
  void promote(double share, TimePoint now);

  [[nodiscard]] bool is_over() const noexcept { return phase_ == Phase::over; }
  [[nodiscard]] const RolloutOutcome& outcome() const noexcept { return outcome_; }
  /// Null unless new workers are on probation.
  [[nodiscard]] const Probation* probation() const noexcept { return probation_ ? &*probation_ : nullptr; }
  /// Null unless that probation is a canary's.
  [[nodiscard]] const Canary* canary() const noexcept { return probation_ && canary_ ? &*canary_ : nullptr; }
  [[nodiscard]] bool is_in_batch(std::size_t slot) const noexcept { return slot >= next_ && slot < batch_end(); }

 private:
  enum class Phase : std::uint8_t {
    /// Workers that must leave before the batch starts are leaving.
    clearing,
    starting,
    probation,
    over,
  };

  [[nodiscard]] std::size_t batch_end() const noexcept { return next_ + std::min(plan_.at_once, plan_.end - next_); }
  void clear_batch(TimePoint now);
  void start_batch(TimePoint now);
  [[nodiscard]] bool is_left_waiting(std::size_t slot) const;
  /// False if the batch has failed.
  bool check_candidates(TimePoint now);
  void begin_probation(TimePoint now);
  void step_probation(TimePoint now);
  void step_canary(TimePoint now);
  void judge_canary_afresh(TimePoint now);
  Probation::Sample take_sample();
  void commit_batch(TimePoint now);
  void fail(std::string why, Departure departure, TimePoint now);
  void note_retired(WorkerPtr worker);

  Rollout plan_;
  Fleet* fleet_;
  std::size_t size_before_;
  /// What a failure goes back to. Null once it is going back.
  ReleasePtr previous_;
  Phase phase_ = Phase::clearing;
  /// The first slot of the batch.
  std::size_t next_;
  std::vector<WorkerPtr> candidates_;
  std::optional<Probation> probation_;
  std::optional<Canary> canary_;
  TimePoint judged_since_{};
  /// How the old workers had done, if they had to leave first.
  RequestTally baseline_;
  /// By worker, what the probation has been told already.
  std::map<int, RequestTally> counted_;
  /// By slot, the ports of the workers that the batch replaces.
  std::map<std::size_t, ExpectedPorts> expected_;
  /// Since when some candidate has been unable to serve.
  std::optional<TimePoint> lapse_since_;
  RolloutOutcome outcome_;
};

}  // namespace brood::detail
