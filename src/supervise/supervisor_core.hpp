#pragma once

#include "supervise/rollout.hpp"

namespace brood::detail {

/// Every decision of a supervisor, with no I/O and no clock of its own. Its owner writes down what it sees of each
/// worker, calls `step`, and then makes the processes and sockets agree with what the core says of them.
class SupervisorCore {
 public:
  /// What the core cannot see for itself.
  struct Surroundings {
    /// Whether the core may begin a rollout of its own, or a change is waiting its turn.
    bool is_free_to_replace = true;
    /// What the cgroup has left, if it has a limit.
    std::optional<std::uint64_t> spare_memory{};
  };

  SupervisorCore(unsigned size, const ReleasePtr& release) : fleet_(size, release) {}
  SupervisorCore(const SupervisorCore&) = delete;
  SupervisorCore& operator=(const SupervisorCore&) = delete;

  void step(const Surroundings& surroundings, TimePoint now);

  /// Only while no other is running. Later steps carry it out.
  std::shared_ptr<const RolloutRun> begin(Rollout rollout, TimePoint now);
  /// False if none is running.
  bool abort_rollout(std::string why, TimePoint now);
  /// See `RolloutRun::promote`.
  void promote(double share, TimePoint now) { rollout_->promote(share, now); }
  /// Drops the highest slots, and gives their workers. Not during a rollout.
  std::vector<WorkerPtr> shrink(std::size_t size, TimePoint now);

  /// Retires every worker and gives them. The slots stay empty until `refill`. Not during a rollout.
  std::vector<WorkerPtr> vacate(Departure departure, TimePoint now);
  void refill() noexcept;

  /// The schedule's time has come: as soon as no change is under way, servers are reloaded and jobs run again.
  void run_schedule() noexcept { is_due_ = true; }

  /// The first half of a stop: no worker is started any more, and those that serve go on serving.
  void stop_starting(TimePoint now);
  /// The second half. `signal` is the one that the supervisor got, and the time limits count from `began`.
  void retire_all(int signal, TimePoint began, TimePoint now);

  [[nodiscard]] Admission admission_of(const SupervisedWorker& worker) const noexcept;
  [[nodiscard]] TrafficTerms traffic_terms_of(const SupervisedWorker& worker) const noexcept;

  [[nodiscard]] const Fleet& fleet() const noexcept { return fleet_; }
  [[nodiscard]] Fleet::Slot& slot(std::size_t number) { return fleet_.slot(number); }
  [[nodiscard]] std::vector<std::string> take_notices() noexcept { return std::exchange(fleet_.notices, {}); }
  [[nodiscard]] bool is_rolling_out() const noexcept { return rollout_ != nullptr; }
  [[nodiscard]] const Canary* canary() const noexcept { return rollout_ ? rollout_->canary() : nullptr; }
  /// Whether nothing is about to happen just because time passes.
  [[nodiscard]] bool is_steady(TimePoint now) const;
  /// Counts the times that `surplus_clients` have been set anew.
  [[nodiscard]] unsigned balance_round() const noexcept { return balance_round_; }

 private:
  void end_rollout(TimePoint now);
  void replace_one_over_memory(std::optional<std::uint64_t> spare_memory, TimePoint now);
  void begin_scheduled_run(TimePoint now);
  void balance(TimePoint now);

  Fleet fleet_;
  std::shared_ptr<RolloutRun> rollout_;
  /// For a rollout that the core began itself: what to say if it fails, and the slot if its worker is sick.
  std::string failure_notice_;
  std::optional<std::size_t> sick_slot_;
  TimePoint next_replacement_{};
  TimePoint balanced_at_{};
  unsigned balance_round_ = 0;
  bool is_due_ = false;
  bool is_stopping_ = false;
};

}  // namespace brood::detail
