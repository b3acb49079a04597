#pragma once

#include <map>

#include <brood/cluster/worker.hpp>

namespace brood::detail {

/// A worker, as the primary or the worker itself sees it. `cluster::Worker` is a handle to one.
class ClusterMember {
 public:
  struct Events {
    Event<> online;
    Event<cluster::Listening> listening;
    /// Stands in for the process's own event, in a worker.
    Event<ExitStatus> exit;
  };

  explicit ClusterMember(int worker_id) noexcept : id(worker_id) {}
  ClusterMember(const ClusterMember&) = delete;
  ClusterMember& operator=(const ClusterMember&) = delete;
  virtual ~ClusterMember() = default;

  [[nodiscard]] virtual Channel& channel() = 0;
  /// Null in the worker itself.
  [[nodiscard]] virtual const ChildProcess* child() const noexcept = 0;
  virtual void disconnect() = 0;

  const int id;
  Events events;
  bool exited_after_disconnect = false;

 protected:
  /// Adds what every message of the cluster protocol has.
  Object cluster_message(Object fields) {
    fields["cmd"] = "NODE_CLUSTER";
    fields["seq"] = next_seq_++;
    return fields;
  }

  /// Does nothing if the other end has gone.
  void send_if_connected(const Value& message, const Handle& handle = {}) {
    try {
      channel().send(message, handle);
    } catch (const Error& error) {
      if (error.code() != std::errc::broken_pipe) throw;
    }
  }

  /// The answer to the next `cluster_message`, or nothing if the channel closes first.
  Task<std::optional<Message>> answer_to_next();
  /// Says whether the message is an answer, which then goes to whoever waits for it.
  bool take_answer(const Message& message);
  void on_channel_closed() noexcept { answered_.notify_all(); }

 private:
  double next_seq_ = 0;
  /// By `seq`.
  std::map<double, std::optional<Message>> answers_;
  Condition answered_;
};

}  // namespace brood::detail
