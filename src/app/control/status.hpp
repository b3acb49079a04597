#pragma once

#include <brood/value/convert.hpp>

namespace brood::app {

// These are what `brood status --json` prints. Times are in seconds, memory in bytes, and CPU in cores.

struct WorkerStatus {
  int slot = 0;
  /// None while the slot waits for its next worker.
  std::optional<int> pid;
  /// The name of its `WorkerState`, or for a slot with none "waiting", "finished" or "failed".
  std::string state;
  double uptime = 0;
  unsigned restarts = 0;
  double cpu = 0;
  double cpu_time = 0;
  std::uint64_t memory = 0;
  /// None for a plain app.
  std::optional<double> loop_delay;
  std::vector<std::string> addresses;
  /// For one that drains: how many it has in progress.
  std::optional<double> requests;
  /// None for one that does not count its requests. Errors are 5xx answers and hang-ups, since it started.
  std::optional<double> requests_per_second;
  std::optional<double> errors;
  /// How the slot's last run ended, if it is a job or was given up, and when.
  std::optional<std::string> last_result;
  std::optional<double> last_result_time;
  BROOD_FIELDS(slot, pid, state, uptime, restarts, cpu, cpu_time, memory, loop_delay, addresses, requests,
               requests_per_second, errors, last_result, last_result_time)
};

/// For each second of the last minute, oldest first, over all workers.
struct RecentLoad {
  std::vector<double> requests_per_second;
  std::vector<double> errors_per_second;
  std::vector<double> cpu;
  std::vector<double> memory;
  BROOD_FIELDS(requests_per_second, errors_per_second, cpu, memory)
};

/// How one release has done since a canary began. Its times are from the app's reading a request to its answer.
struct ReleaseStatus {
  std::string release;
  double share = 0;
  double requests = 0;
  double errors = 0;
  /// None until a request has been timed. The second is the bound of a histogram's bucket.
  std::optional<double> mean_latency;
  std::optional<double> p99_latency;
  BROOD_FIELDS(release, share, requests, errors, mean_latency, p99_latency)
};

struct CanaryStatus {
  double uptime = 0;
  ReleaseStatus old;
  ReleaseStatus fresh;
  BROOD_FIELDS(uptime, old, fresh)
};

/// For an app whose requests are dispatched one by one.
struct DispatchStatus {
  unsigned threads = 0;
  std::uint64_t clients = 0;
  std::uint64_t queued = 0;
  BROOD_FIELDS(threads, clients, queued)
};

struct AppStatus {
  std::string name;
  int pid = 0;
  /// "starting", "running", "changing", "canary" or "stopping". One that is only remembered has the pid 0, and is
  /// "stopped", "finished", "failed" or "down".
  std::string state;
  double uptime = 0;
  std::uint64_t memory = 0;
  unsigned reloads = 0;
  unsigned failed_reloads = 0;
  std::uint64_t dropped_lines = 0;
  std::optional<std::string> log;
  std::optional<std::string> metrics;
  /// "disk", "memory", or a URL without its password.
  std::optional<std::string> store;
  /// The folder of the last good release, and where the link to that leads now, if somewhere else.
  std::optional<std::string> release;
  std::optional<std::string> linked_release;
  /// On its schedule, in seconds since 1970.
  std::optional<double> next_run;
  std::optional<RecentLoad> recent;
  std::optional<CanaryStatus> canary;
  std::optional<DispatchStatus> dispatch;
  /// A sentence for the operator.
  std::optional<std::string> advice;
  /// For one that is only remembered: how it ended, and when, if that is known.
  std::optional<std::string> result;
  std::optional<double> result_time;
  std::vector<WorkerStatus> workers;
  BROOD_FIELDS(name, pid, state, uptime, memory, reloads, failed_reloads, dropped_lines, log, metrics, store, release,
               linked_release, next_run, recent, canary, dispatch, advice, result, result_time, workers)

  [[nodiscard]] std::size_t serving() const;
};

/// It fits 80 columns, apart from long paths.
std::string to_table(const AppStatus& app, bool coloured);
std::string to_graphs(const RecentLoad& recent);

}  // namespace brood::app
