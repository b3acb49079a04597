#pragma once

#include "cluster/link/worker_link.hpp"

namespace brood::detail {

/// The rules by which a worker is judged and ended.
struct Supervision {
  /// For requests in progress to finish. With `kill_timeout` it stays inside the ten seconds that Docker allows.
  Duration drain_timeout = std::chrono::seconds(7);
  /// For the app's own shutdown handler, on top of what the drain has left.
  Duration kill_timeout = std::chrono::seconds(2);
  /// What a worker gets when it is replaced, or stopped by a command.
  int stop_signal = SIGTERM;

  /// How long a new worker must last, once it is ready, to count as up.
  Duration min_uptime = std::chrono::seconds(1);
  Duration ready_timeout = std::chrono::seconds(60);
  /// It is not ready until it has sent "ready"...
  bool wait_ready = false;
  /// ...and has answered a GET of this path with a 2xx.
  std::string health_path{};

  /// Past either it is replaced. Zero is no limit.
  std::uint64_t max_memory = 0;
  Duration stuck_timeout = std::chrono::seconds(60);

  [[nodiscard]] bool checks_readiness() const noexcept { return wait_ready || !health_path.empty(); }
};

/// One version of an app: how to start its workers, and how to treat them.
struct Release {
  Supervision rules;
  Function<std::shared_ptr<WorkerLink>(int slot)> launch;
};

}  // namespace brood::detail
