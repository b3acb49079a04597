#pragma once

#include <cstdio>

#include "cluster/primary.hpp"
#include "cluster/supervised_worker.hpp"

namespace brood::detail {

/// Prints a line for the operator. Failures are ignored: a closed terminal is no reason to stop serving.
void say(std::FILE* stream, std::string_view line);

/// Keeps a worker in every slot until SIGINT or SIGTERM, then stops them gracefully. A second signal kills them.
class Supervisor {
 public:
  struct Events {
    /// One line for the operator.
    Event<std::string> notice;
  };

  /// `launch` starts a worker of `primary` in a slot.
  Supervisor(Primary& primary, unsigned workers, StopLimits limits,
             Function<std::shared_ptr<WorkerLink>(int slot)> launch);

  /// Finishes when every worker has gone, and says whether all went in good order. Throws if the app never
  /// came up.
  Task<bool> run();

  Events events;

 private:
  Task<> keep_slot_filled(int slot);
  Task<SupervisedWorker::Loss> run_worker(int slot);
  Task<> note_when_up(SupervisedWorker& worker);
  Task<> retire(std::shared_ptr<SupervisedWorker> worker, int signal, Clock::time_point drain_end);
  Task<> stop_gracefully();
  void on_stop_signal(int signal);

  Primary* primary_;
  StopLimits limits_;
  Function<std::shared_ptr<WorkerLink>(int)> launch_;
  RestartPolicy policy_;
  /// By slot; null between workers.
  std::vector<std::shared_ptr<SupervisedWorker>> serving_;
  std::vector<std::shared_ptr<SupervisedWorker>> retiring_;
  std::optional<int> stop_signal_;
  Clock::time_point stop_began_;
  std::string last_cause_;
  bool killed_any_ = false;
  Condition changed_;
  TaskGroup retirements_;
  TaskGroup slots_;
};

}  // namespace brood::detail
