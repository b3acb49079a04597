#pragma once

#include "supervise/restart_policy.hpp"
#include "supervise/supervised_worker.hpp"

namespace brood::detail {

/// An app's slots and workers. It moves each worker through its life, and keeps every slot filled. It does no I/O:
/// to start a worker is to add one, which its owner then finds in `workers`.
class Fleet {
 public:
  struct Result {
    /// "exited with code 0".
    std::string why;
    bool ok = false;
    TimePoint at{};
  };

  struct Slot {
    /// What its workers run. Null while a rollout is adding the slot.
    ReleasePtr release{};
    /// Null between workers.
    WorkerPtr worker{};
    ExpectedPorts expected{};
    int cohort = 0;
    /// None once it has run out of tries, unless the app comes up in another slot.
    std::optional<TimePoint> next_start = TimePoint();
    /// How its last worker ended, if that ended the slot.
    std::optional<Result> last_result{};
    /// How often it has lost a worker.
    unsigned restarts = 0;
    bool came_up = false;
    /// A rollout has emptied it, and will fill it.
    bool is_reserved = false;
  };

  /// A slot keeps no more than this many workers that linger over long requests.
  static constexpr std::size_t most_lingering = 4;

  Fleet(unsigned size, const ReleasePtr& release);

  /// Acts on what has been seen. Those that the last call found gone leave `workers`.
  void step(TimePoint now);

  /// A worker that gets no clients, and is not replaced if it is lost, until it is installed.
  WorkerPtr start_on_trial(std::size_t slot, const ReleasePtr& release, int cohort, TimePoint now);
  /// Gives a worker on trial its slot. The slot's last worker, if it has one, is retired and returned.
  WorkerPtr install(const WorkerPtr& worker, Departure departure, TimePoint now);
  /// Retires the slot's worker, if it has one, and returns it.
  WorkerPtr vacate(std::size_t slot, Departure departure, TimePoint now);
  void retire(SupervisedWorker& worker, const DrainTerms& terms, std::string_view why, TimePoint now);
  /// Slots that go must have been vacated. New ones stay empty until a worker is installed.
  void resize(std::size_t size);
  int new_cohort() noexcept { return ++last_cohort_; }
  /// Starts a slot afresh, once any worker that it has has left.
  void run_again(std::size_t slot, TimePoint now);
  /// From now on no worker is started.
  void stop_filling() noexcept { fills_ = false; }

  /// Oldest first, with those that are on trial or leaving.
  [[nodiscard]] const std::vector<WorkerPtr>& workers() const noexcept { return workers_; }
  [[nodiscard]] const std::vector<Slot>& slots() const noexcept { return slots_; }
  [[nodiscard]] Slot& slot(std::size_t number) { return slots_.at(number); }
  /// The app has come up, and no slot is still on its first try.
  [[nodiscard]] bool has_come_up() const;
  [[nodiscard]] bool is_hopeless() const noexcept { return policy_.hopeless(); }
  /// Its worker has finished or been given up, and only a command or the schedule starts another.
  [[nodiscard]] bool has_ended(std::size_t slot) const { return policy_.has_ended(slot); }
  /// Every slot has ended, and there is no schedule.
  [[nodiscard]] bool has_finished() const;
  /// The worker that a slot lost last.
  [[nodiscard]] const WorkerPtr& last_lost() const noexcept { return last_lost_; }

  /// Lines for the operator, for the owner to take.
  std::vector<std::string> notices;

 private:
  WorkerPtr start(std::size_t slot, const ReleasePtr& release, int cohort, TimePoint now);
  void step_staying(const WorkerPtr& worker, TimePoint now);
  void step_leaving(SupervisedWorker& worker, TimePoint now);
  void on_lost(const WorkerPtr& worker, TimePoint now);
  void fill(std::size_t slot, TimePoint now);
  void limit_lingering(std::size_t slot, TimePoint now);

  std::vector<Slot> slots_;
  std::vector<WorkerPtr> workers_;
  RestartPolicy policy_;
  WorkerPtr last_lost_;
  int last_id_ = 0;
  int last_cohort_ = 0;
  bool fills_ = true;
};

}  // namespace brood::detail
