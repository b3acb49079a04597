#pragma once

#include <brood/process/child_process.hpp>

namespace brood {
namespace detail {
class ClusterMember;
}

namespace cluster {

/// Where a worker has begun to listen.
struct Listening {
  Address address;
  bool datagram = false;
  bool tls = false;

  friend bool operator==(const Listening&, const Listening&) = default;
};

/// One of a primary's workers or, in a worker, the process itself. Copies refer to the same one, and
/// destroying them leaves it running.
class Worker {
 public:
  /// In a worker, only `message` and `disconnect` fire.
  struct Events {
    Event<>& online;
    Event<Listening>& listening;
    Event<Message>& message;
    Event<>& disconnect;
    Event<ExitStatus>& exit;
  };

  explicit Worker(std::shared_ptr<detail::ClusterMember> member) noexcept : member_(std::move(member)) {}

  [[nodiscard]] int id() const noexcept;
  [[nodiscard]] pid_t pid() const;

  /// To the worker from the primary, and to the primary from the worker.
  [[nodiscard]] Channel& channel() const;
  bool send(const Value& value, const Handle& handle = {}) const { return channel().send(value, handle); }

  /// The worker stops listening, lets its connections finish, and closes its channel.
  void disconnect() const;
  /// Sends a signal at once.
  void kill(int signal = SIGTERM) const;

  [[nodiscard]] bool is_connected() const { return channel().connected(); }
  [[nodiscard]] bool is_dead() const;
  /// Whether it left because of `disconnect`, and so needs no replacement.
  [[nodiscard]] bool exited_after_disconnect() const noexcept;

  /// Only in the primary: for a silent worker's output, or to wait for its exit.
  [[nodiscard]] const ChildProcess& process() const;
  [[nodiscard]] Events events() const;

  friend bool operator==(const Worker&, const Worker&) = default;

 private:
  std::shared_ptr<detail::ClusterMember> member_;
};

}  // namespace cluster
}  // namespace brood
