#pragma once

#include <map>

#include <brood/process/child_process.hpp>

#include "cluster/member.hpp"

namespace brood::detail {

using cluster::Listening;

/// The primary's end of one worker: its process, and the requests and answers of the cluster protocol.
class WorkerLink final : public ClusterMember {
 public:
  WorkerLink(int worker_id, int worker_slot, ChildProcess child);

  [[nodiscard]] Channel& channel() override { return process.channel(); }
  [[nodiscard]] const ChildProcess* child() const noexcept override { return &process; }

  /// Each does nothing if the worker has gone.
  void reply(const Value& request, Object fields, const Handle& handle = {});
  void disconnect() override;
  /// Asks Brood's preload to let requests finish and then run the app's handler for `signal`.
  void ask_to_drain(int signal, Duration limit);

  /// Offers a connection, which stays the caller's. False if the worker refused it or has gone.
  Task<bool> hand_over(std::string key, int connection);

  /// Finishes when the worker's loop has come round. Callers share one ping.
  Task<bool> ping();
  /// How long the ping in flight has gone unanswered.
  [[nodiscard]] Duration silence() const;

  /// The place that it fills, which its replacement takes over.
  const int slot;
  ChildProcess process;
  /// A cluster message that is not an answer.
  Event<Value> requested;
  Event<Error> listen_failed;
  bool has_preload = false;

 private:
  void on_internal_message(const Value& message);

  Task<> send_ping();

  /// The hand-overs that wait for an answer, by `seq`.
  std::map<double, std::optional<bool>> answers_;
  Condition heard_;
  Clock::time_point ping_sent_;
  std::uint64_t pongs_ = 0;
  Task<> ping_;
};

}  // namespace brood::detail
