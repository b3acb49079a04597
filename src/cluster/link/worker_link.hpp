#pragma once

#include <brood/process/child_process.hpp>

#include "cluster/link/member.hpp"
#include "cluster/link/open_port.hpp"
#include "cluster/link/stderr_tail.hpp"
#include "cluster/link/traffic.hpp"
#include "front/backend.hpp"

namespace brood::detail {

using cluster::Listening;

/// The primary's end of one worker: its process, and the requests and answers of the cluster protocol.
class WorkerLink final : public ClusterMember {
 public:
  /// One of the primary's addresses that it has been given.
  struct Share {
    std::string key;
    bool is_any_port = false;
    /// It could be sent that port's requests one by one, and whether it is.
    bool speaks_http = false;
    bool takes_requests = false;
    /// Once it has said that it listens.
    std::optional<OpenPort> port{};
  };

  WorkerLink(int worker_id, int worker_slot, ChildProcess child, bool is_cluster_worker);

  [[nodiscard]] Channel& channel() override { return process.channel(); }
  [[nodiscard]] const ChildProcess* child() const noexcept override { return &process; }

  /// Each does nothing if the worker has gone.
  void reply(const Value& request, Object fields, const Handle& handle = {});
  void disconnect() override;
  /// Gives one of its servers the channel on which its clients will come. See `front::Backend`.
  std::shared_ptr<front::Backend> open_backend(const std::string& key, int server);
  /// One without Brood's preload is also told to disconnect.
  void drain(const DrainRequest& request);
  /// Also pings it.
  void poll(const TrafficTerms& terms);
  /// Whether Brood's preload is there to call the app's shutdown handler, so that no signal is needed.
  [[nodiscard]] bool runs_own_shutdown() const { return has_preload_ && process.connected(); }

  /// Offers a connection, which stays the caller's. False if the worker refused it or has gone.
  Task<bool> hand_over(std::string key, int connection);

  /// Finishes when the worker's loop has come round. Callers share one ping.
  Task<bool> ping();
  /// How long the ping in flight has gone unanswered.
  [[nodiscard]] Duration silence() const;
  [[nodiscard]] bool has_answered() const noexcept { return pongs_ > 0; }
  /// When the last ping that it answered was sent.
  [[nodiscard]] Clock::time_point responsive_at() const noexcept { return responsive_at_; }
  /// How long a ping has lately had to wait.
  [[nodiscard]] Duration loop_delay() const { return std::max(last_round_trip_, silence()); }

  /// Whether the primary holds its ports, and can learn of its traffic.
  [[nodiscard]] bool is_managed() const noexcept { return speaks_cluster || is_proxied; }
  [[nodiscard]] std::vector<OpenPort> open_ports() const;
  [[nodiscard]] bool is_admitted() const noexcept { return admission.weight > 0; }
  [[nodiscard]] bool is_reachable() const { return !speaks_cluster || process.connected(); }
  [[nodiscard]] Candidate as_candidate() const { return {id, slot, is_reachable() ? admission : Admission{0}}; }
  /// In bytes, from a Node worker. Zero if it has not said.
  [[nodiscard]] double heap_limit() const noexcept { return heap_limit_; }

  /// The place that it fills, which its replacement takes over.
  const int slot;
  ChildProcess process;
  /// False for a program that is supervised as it is. That has a channel only to say that it is ready.
  const bool speaks_cluster;
  /// Such a program, but one whose requests the primary passes on to a port of its own.
  bool is_proxied = false;
  /// That port, from when it first listens.
  std::shared_ptr<front::Backend> proxied_port;
  /// Whom it runs as, if that was changed.
  std::optional<uid_t> uid;
  std::optional<gid_t> gid;

  /// A cluster message that is not an answer.
  Event<Value> requested;
  Event<Error> listen_failed;
  Event<> ports_changed;
  Event<TrafficReport> reported;

  /// Once it may be listening, change this through the primary.
  Admission admission;
  /// Under the `shared` policy, the workers of one cohort accept from one socket.
  int cohort = 0;
  /// Oldest first.
  std::vector<Share> shares;
  /// Its Node tells nobody but its stderr how to reach the inspector.
  bool has_private_inspector = false;
  /// Null if nobody reads its output.
  std::shared_ptr<StderrTail> stderr_tail;

 private:
  void on_internal_message(const Message& message);
  void report_for_program();
  void start_ping();
  Task<> send_ping();

  Condition ponged_;
  Clock::time_point ping_sent_;
  Clock::time_point responsive_at_;
  Duration last_round_trip_{};
  std::uint64_t pongs_ = 0;
  double heap_limit_ = 0;
  bool has_preload_ = false;
  Task<> ping_;
};

}  // namespace brood::detail
