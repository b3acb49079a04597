#pragma once

#include <deque>

#include "cluster/primary.hpp"
#include "supervise/supervised_worker.hpp"

namespace brood::detail {

/// Keeps a worker in every slot until SIGINT or SIGTERM, then stops them gracefully. A second signal kills them.
class Supervisor {
 public:
  struct Events {
    /// One line for the operator.
    Event<std::string> notice;
    Event<> stopping;
  };

  enum class Manner : std::uint8_t {
    /// All the new workers come up beside the old ones.
    together,
    /// The same, one slot at a time.
    rolling,
    /// The old workers stop first, and clients wait.
    stop_first,
  };

  /// The release's workers must be those of `primary`.
  Supervisor(Primary& primary, unsigned workers, const std::shared_ptr<const Release>& release);

  /// Finishes when every worker has gone, and says whether all went in good order. Throws if the app never
  /// came up.
  Task<bool> run();
  /// Finishes when the app has come up, and no slot is still on its first try.
  Task<> came_up();
  /// As the first signal does.
  void stop();

  // Changes take turns, and finish when the workers that they displace have gone. If a new worker does not come
  // up they throw its fate and its last words, and leave things as they were. Do not cancel one while `run` runs.

  Task<> reload(std::shared_ptr<const Release> release, Manner manner);
  Task<> scale(unsigned workers);

  [[nodiscard]] unsigned size() const noexcept { return static_cast<unsigned>(slots_.size()); }
  /// Oldest first, with those that are on trial or retiring.
  [[nodiscard]] const auto& workers() const noexcept { return workers_; }
  /// How often a worker in the slot has been lost.
  [[nodiscard]] unsigned restarts(int slot) const noexcept;
  [[nodiscard]] bool is_changing() const noexcept { return changing_; }
  [[nodiscard]] bool is_stopping() const noexcept { return stopping_; }
  /// Those of the worker that was lost last.
  [[nodiscard]] const std::string& last_words() const noexcept { return last_loss_.last_words; }

  Events events;

 private:
  using WorkerPtr = std::shared_ptr<SupervisedWorker>;

  struct Slot {
    /// Null between workers.
    WorkerPtr worker;
    std::shared_ptr<const Release> release;
    SupervisedWorker::Habit habit;
    unsigned restarts = 0;
    bool came_up = false;
    Task<> keeper;
  };

  WorkerPtr start_worker(const Release& release, std::size_t slot, std::optional<int> trial);
  Task<> keep_filled(std::size_t slot);
  Task<SupervisedWorker::Loss> run_worker(std::size_t slot);
  Task<> note_progress(std::size_t slot, SupervisedWorker& worker);
  /// Stops keeping the slot filled, and gives its worker, if it has one.
  WorkerPtr vacate(std::size_t slot);
  /// Sends it no more clients, and sets about ending it.
  void dismiss(const WorkerPtr& worker);
  Task<> retire(WorkerPtr worker, int signal, Clock::time_point drain_end);
  Task<> until_gone(std::vector<WorkerPtr> workers);
  Task<> stop_gracefully();
  void on_stop_signal(int signal);

  Task<> take_turn();
  void end_turn() noexcept;
  Task<> replace(std::size_t first, std::size_t end, std::shared_ptr<const Release> release, bool stop_first);
  Task<> roll(std::shared_ptr<const Release> release);
  Task<std::vector<WorkerPtr>> try_out(std::size_t first, std::size_t end, const Release& release);
  void install(const std::vector<WorkerPtr>& workers, const std::shared_ptr<const Release>& release);

  Primary* primary_;
  RestartPolicy policy_;
  std::vector<WorkerPtr> workers_;
  SupervisedWorker::Loss last_loss_;
  std::optional<int> stop_signal_;
  Clock::time_point stop_began_;
  /// Counts the trials. The workers of one may share a socket.
  int cohort_ = 0;
  int serving_cohort_ = 0;
  bool stopping_ = false;
  bool changing_ = false;
  bool killed_any_ = false;
  Condition changed_;
  TaskGroup retirements_;
  std::deque<Slot> slots_;
};

}  // namespace brood::detail
