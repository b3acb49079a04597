#pragma once

#include <map>

#include <brood/process/child_process.hpp>

namespace brood::detail {

/// Where a worker has begun to listen.
struct Listening {
  Address address;
  bool datagram = false;
  bool tls = false;
};

/// The primary's end of one worker: its process, and the requests and answers of the cluster protocol.
class WorkerLink {
 public:
  struct Events {
    /// A cluster message that is not an answer.
    Event<Value> request;
    Event<> online;
    Event<Listening> listening;
    Event<Error> listen_failed;
  };

  WorkerLink(int worker_id, int worker_slot, ChildProcess child);

  /// Each does nothing if the worker has gone.
  void reply(const Value& request, Object fields, const Handle& handle = {});
  void ask_to_disconnect();
  /// Asks Brood's preload to let requests finish and then run the app's handler for `signal`.
  void ask_to_drain(int signal, Duration limit);

  /// Offers a connection, which stays the caller's. False if the worker refused it or has gone.
  Task<bool> hand_over(std::string key, int connection);

  /// Finishes when the worker's loop has come round. Callers share one ping.
  Task<bool> ping();
  /// How long the ping in flight has gone unanswered.
  [[nodiscard]] Duration silence() const;

  const int id;
  /// The place that it fills, which its replacement takes over.
  const int slot;
  ChildProcess process;
  Events events;
  bool exited_after_disconnect = false;
  bool has_preload = false;

 private:
  void on_internal_message(const Value& message);
  void send(const Value& message, const Handle& handle = {});
  Object cluster_message(Object fields);
  Task<> send_ping();

  /// The hand-overs that wait for an answer, by `seq`.
  std::map<double, std::optional<bool>> answers_;
  Condition heard_;
  Clock::time_point ping_sent_;
  std::uint64_t pongs_ = 0;
  Task<> ping_;
  double next_seq_ = 0;
};

}  // namespace brood::detail
