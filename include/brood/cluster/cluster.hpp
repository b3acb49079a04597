#pragma once

// Node's `cluster`: copies of a program that share its ports. In a worker, `listen`, `bind_udp` and `http::serve`
// go through the primary by themselves, whether that is this program, `brood cluster` or Node.

#include <brood/cluster/policy.hpp>
#include <brood/cluster/worker.hpp>

namespace brood::cluster {

[[nodiscard]] bool is_worker();
[[nodiscard]] inline bool is_primary() { return !is_worker(); }

/// In a worker, the process itself.
[[nodiscard]] Worker worker();

// All that follows is for the primary, and throws in a worker.

/// What `fork` starts. A field that is left empty keeps its value.
struct Settings {
  /// A native program or a Node script. At first, this program.
  std::optional<std::string> exec{};
  /// At first, this program's own.
  std::optional<std::vector<std::string>> args{};
  /// For a script: the runtime, `node` at first, and its own arguments.
  std::optional<std::string> exec_path{};
  std::optional<std::vector<std::string>> exec_argv{};
  std::optional<std::string> cwd{};
  std::optional<uid_t> uid{};
  std::optional<gid_t> gid{};
  /// Pipes for the workers' stdin, stdout and stderr.
  std::optional<bool> silent{};
  std::optional<Serialization> serialization{};
  /// For addresses that no worker listens on yet. At first, NODE_CLUSTER_SCHED_POLICY's, or `reuseport`.
  std::optional<Policy> scheduling_policy{};
};

struct Events {
  Event<Settings> setup;
  Event<Worker> fork;
  Event<Worker> online;
  Event<Worker, Listening> listening;
  Event<Worker, Message> message;
  Event<Worker> disconnect;
  Event<Worker, ExitStatus> exit;
};
[[nodiscard]] Events& events();

/// Changes the settings for later forks.
void setup_primary(const Settings& changes);
[[nodiscard]] Settings settings();

/// Starts a worker with these variables added to the environment. It keeps the loop alive, leads its own
/// process group, and dies with the primary.
Worker fork(const Env& extra = {});

/// Those that have not exited, by id.
[[nodiscard]] std::vector<Worker> workers();

/// Turns new clients away, lets those already queued reach a worker, and disconnects every worker. Finishes when
/// all have closed their channels.
Task<> disconnect();

struct SuperviseOptions {
  /// 0 is one for each usable core.
  unsigned workers = 0;
  /// How long a retiring worker's connections may take. Without it they get 7 s, and at a reload requests get ten
  /// minutes.
  std::optional<Duration> drain_timeout{};
  /// How much longer a worker may take to exit.
  Duration kill_timeout = std::chrono::seconds(2);
  /// At a reload, how long the new workers must last, once they listen, before they get clients.
  Duration min_uptime = std::chrono::seconds(1);
  /// A worker whose loop has not turned for this long is replaced. Zero is no limit.
  Duration stuck_timeout = std::chrono::seconds(60);
  /// At a reload, how long the new workers share the traffic with the old, and are judged against them.
  Duration probation = std::chrono::seconds(5);
  /// In place of the settings' `scheduling_policy`.
  std::optional<Policy> policy{};
};

/// Does what `brood cluster` does: forks the workers, replaces those that die or are stuck, on SIGHUP replaces
/// them all with the program as it is now on disk, and on SIGINT or SIGTERM lets their requests finish. It says on
/// stderr what happens. It gives false if a worker had to be killed, and throws if the program never came up.
/// Cancelling it leaves the workers running. Their messages go to `message` listeners only.
Task<bool> supervise(SuperviseOptions options = {});

}  // namespace brood::cluster
