#pragma once

#include "cluster/restart_policy.hpp"
#include "cluster/worker_link.hpp"

namespace brood::detail {

/// The limits on stopping a worker. Together they stay inside the ten seconds that Docker allows.
struct StopLimits {
  /// For requests in progress to finish.
  Duration drain = std::chrono::seconds(7);
  /// For the app's own shutdown handler, on top of what the drain has left.
  Duration kill = std::chrono::seconds(2);
};

/// One worker as its supervisor sees it: whether it has come up, why it is of no more use, and how to end it.
class SupervisedWorker {
 public:
  struct Loss {
    RestartPolicy::Life life;
    /// "exited with code 1".
    std::string cause;
  };

  explicit SupervisedWorker(std::shared_ptr<WorkerLink> worker);

  /// Finishes once the worker counts as up.
  Task<> came_up();
  /// Finishes when it has died, left the cluster, or failed to listen anywhere.
  Task<Loss> lost();
  /// Lets its requests finish until `drain_end`, lets its own handler for `signal` run, and kills it if it is
  /// still there `kill_after` later. False if it had to be killed.
  Task<bool> retire(int signal, Clock::time_point drain_end, Duration kill_after);

  const std::shared_ptr<WorkerLink> link;

 private:
  [[nodiscard]] RestartPolicy::Life life() const { return {.uptime = Clock::now() - started_, .listened = listened_}; }
  Task<> left_cluster();

  Clock::time_point started_ = Clock::now();
  bool listened_ = false;
  /// The last failure to listen, until the app has shown that it copes.
  std::optional<Error> listen_error_;
  bool stranded_ = false;
  Timer time_to_cope_;
  Condition changed_;
  Event<Listening>::Subscription on_listening_;
  Event<Error>::Subscription on_listen_failed_;
  Event<>::Subscription on_disconnect_;
};

}  // namespace brood::detail
