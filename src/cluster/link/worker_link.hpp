#pragma once

#include <map>

#include <brood/process/child_process.hpp>

#include "cluster/link/member.hpp"

namespace brood::detail {

using cluster::Listening;

/// The primary's end of one worker: its process, and the requests and answers of the cluster protocol.
class WorkerLink final : public ClusterMember {
 public:
  WorkerLink(int worker_id, int worker_slot, ChildProcess child, bool is_cluster_worker);

  [[nodiscard]] Channel& channel() override { return process.channel(); }
  [[nodiscard]] const ChildProcess* child() const noexcept override { return &process; }

  /// Each does nothing if the worker has gone.
  void reply(const Value& request, Object fields, const Handle& handle = {});
  void disconnect() override;
  /// Asks it to let its requests finish within `limit`. It keeps an idle connection for `idle_grace`, or else for a
  /// moment. True if Brood's preload will then run the app's handler for `signal`; if not, it just disconnects.
  bool drain(int signal, Duration limit, std::optional<Duration> idle_grace);

  /// Offers a connection, which stays the caller's. False if the worker refused it or has gone.
  Task<bool> hand_over(std::string key, int connection);

  /// Finishes when the worker's loop has come round. Callers share one ping.
  Task<bool> ping();
  /// How long the ping in flight has gone unanswered.
  [[nodiscard]] Duration silence() const;
  [[nodiscard]] bool has_answered() const noexcept { return pongs_ > 0; }
  /// How long a ping has lately had to wait.
  [[nodiscard]] Duration loop_delay() const { return std::max(last_round_trip_, silence()); }

  /// The place that it fills, which its replacement takes over.
  const int slot;
  ChildProcess process;
  /// A cluster message that is not an answer.
  Event<Value> requested;
  Event<Error> listen_failed;
  /// It has closed its listener on this address.
  Event<Listening> stopped_listening;
  /// False for a program that is supervised as it is. That has a channel only to say that it is ready.
  const bool speaks_cluster;
  /// Whether it gets clients. Once it may be listening, change this through the primary.
  bool admitted = true;
  /// Under the `shared` policy, the workers of one cohort accept from one socket.
  int cohort = 0;
  struct Share {
    std::string key;
    bool datagram;
    bool tls;
    /// Since it said that it listens.
    std::optional<Clock::time_point> since{};
  };
  /// Its shares of the primary's addresses, oldest first.
  std::vector<Share> shares;
  /// The key of the one that has passed its health check.
  std::string main_stream;
  /// From whoever reads its output: whether an inspector is attached, and the end of its stderr.
  bool is_debugged = false;
  Function<Task<std::string>(bool has_exited)> last_words;

 private:
  void on_internal_message(const Message& message);

  Task<> send_ping();

  Condition ponged_;
  Clock::time_point ping_sent_;
  Duration last_round_trip_{};
  std::uint64_t pongs_ = 0;
  bool has_preload_ = false;
  Task<> ping_;
};

}  // namespace brood::detail
