#pragma once

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <optional>
#include <vector>

#include <brood/core/timer.hpp>

namespace brood::detail {

class WorkerLink;

using TimePoint = Clock::time_point;

/// What becomes of a slot whose worker has ended.
struct RestartRules {
  /// Without it the worker is a job, and its slot stays empty until the schedule's next run.
  bool restarts = true;
  /// An exit with one of these is treated so too.
  std::vector<int> stop_exit_codes{};
  /// A worker that ends sooner has died young.
  Duration young = std::chrono::seconds(1);
  /// The slot is given up when this many in a row have.
  std::optional<unsigned> max_restarts{};
  /// Before each restart, in place of the usual delays.
  std::optional<Duration> delay{};
  /// Or the first of delays that grow by half each time, up to 15 s, until a worker lasts 30 s.
  std::optional<Duration> backoff{};
  /// When to run a job again, or to reload a server: five or six fields, as for cron.
  std::string schedule{};
  /// Without it, the first run is the schedule's.
  bool starts_at_once = true;
};

/// The rules by which a worker is judged and ended.
struct Supervision {
  /// For a retiring worker's connections. With `kill_timeout` it stays inside the ten seconds that Docker allows.
  Duration drain_timeout = std::chrono::seconds(7);
  /// For the requests of a healthy worker that has been replaced, where nobody waits for it.
  Duration request_timeout = std::chrono::minutes(10);
  /// For the app's own shutdown handler, on top of what the drain has left.
  Duration kill_timeout = std::chrono::seconds(2);
  /// What a worker gets when it is replaced, or stopped by a command.
  int stop_signal = SIGTERM;
  /// How long the app goes on serving after SIGTERM, for a load balancer to notice.
  Duration stop_delay{};

  /// How long a new worker must last, once it is ready, to count as up.
  Duration min_uptime = std::chrono::seconds(1);
  Duration ready_timeout = std::chrono::seconds(60);
  /// It is not ready until it has sent "ready"...
  bool wait_ready = false;
  /// ...and has answered a GET of this path with a 2xx.
  std::string health_path{};
  /// How long a reload's new workers are compared with the old.
  Duration probation = std::chrono::seconds(5);

  /// Past either it is replaced. Zero is no limit.
  std::uint64_t max_memory = 0;
  Duration stuck_timeout = std::chrono::seconds(60);

  RestartRules restart{};
  /// A slot's old worker always leaves before the next starts, even if it is a server.
  bool never_overlaps = false;

  [[nodiscard]] bool checks_readiness() const noexcept { return wait_ready || !health_path.empty(); }
  /// How long a new worker that listens may take to warm up, or to open its other ports.
  [[nodiscard]] Duration warm_up_timeout() const noexcept { return ready_timeout / 3; }
  /// A limit that the user gives holds for requests too.
  void limit_drain(Duration limit) noexcept { drain_timeout = request_timeout = limit; }
};

/// One version of an app: how to start its workers, and how to treat them.
struct Release {
  Supervision rules;
  Function<std::shared_ptr<WorkerLink>(int slot)> launch;
  /// Where its code is. Releases in one folder have overwritten each other's files.
  std::filesystem::path folder{};
  /// Its variables, as "NAME=value", and its arguments: whatever may name a port.
  std::vector<std::string> settings{};

  [[nodiscard]] bool sets_port() const {
    return std::ranges::any_of(settings, [](const std::string& setting) { return setting.starts_with("PORT="); });
  }
};

using ReleasePtr = std::shared_ptr<const Release>;

}  // namespace brood::detail
