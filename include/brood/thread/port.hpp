#pragma once

#include <memory>
#include <new>

#include <brood/core/task.hpp>
#include <brood/thread/ownership.hpp>

namespace brood {
namespace detail {

struct MessageType {
  std::size_t size;
  std::size_t alignment;
  void (*destroy)(void*) noexcept;

  template <class T>
  static constexpr MessageType of() {
    return {sizeof(T), alignof(T), [](void* message) noexcept { static_cast<T*>(message)->~T(); }};
  }
};

[[noreturn]] void throw_closed_port();

/// What `Port` does, for messages of any type.
class AnyPort {
 public:
  /// Past this many unread messages, `post` returns false.
  static constexpr std::size_t high_water_mark = 4096;
  /// With this many unread, it throws.
  static constexpr std::size_t queue_limit = std::size_t{1} << 24;

  /// Finishes when the other port has nearly caught up. Throws `broken_pipe` if it is closed.
  Task<> drained() const;
  /// Closes both directions. What this port has posted can still be received.
  void close() const noexcept;

  /// A `receive` that waits on an unreferenced port does not keep the loop alive.
  void unref() const;
  void ref() const;

  explicit operator bool() const noexcept { return end_ != nullptr; }

  // For Brood's own use:

  class End;
  static std::pair<AnyPort, AnyPort> make_pair(MessageType to_first, MessageType to_second);
  /// Finishes when there is a message to take, or false when there never will be.
  Task<bool> arrival() const;
  /// Whether a receiver may go on without a trip through the loop. One that always finds a message must not
  /// starve timers, I/O and `terminate`.
  [[nodiscard]] bool has_turn() const;

 protected:
  [[nodiscard]] void* free_slot() const;
  [[nodiscard]] bool publish() const noexcept;
  [[nodiscard]] void* oldest() const;
  void drop_oldest() const noexcept;

 private:
  [[nodiscard]] const std::shared_ptr<End>& end() const;

  std::shared_ptr<End> end_;
};

}  // namespace detail

/// One end of a channel between threads. It receives `In` and posts `Out`. Messages are moved, never copied or
/// serialized, so any movable type will do: a huge buffer, a `Stream`, another port.
///
/// A port is used by one thread at a time, and can be sent to another while no call on it waits. Destroying it
/// closes it.
template <class In, class Out = In>
class Port : public detail::AnyPort {
 public:
  Port() = default;
  explicit Port(AnyPort any) noexcept : AnyPort(std::move(any)) {}
  Port(Port&&) noexcept = default;
  Port& operator=(Port&&) noexcept = default;

  /// False asks the caller to wait for `drained`. Throws `broken_pipe` if either port is closed, and
  /// `no_buffer_space` at the queue's limit. It needs no loop.
  bool post(Out message) const {
    detail::untie_from_loop(message);
    new (free_slot()) Out(std::move(message));
    return publish();
  }

  /// The next message, or nothing once a port is closed and all are read. Cancelling it loses no message.
  Task<std::optional<In>> receive() const { return receive_from(this); }

  /// A message that is already there. Node's `receiveMessageOnPort`; it needs no loop.
  std::optional<In> try_receive() const {
    void* slot = oldest();
    if (slot == nullptr) return std::nullopt;
    std::optional<In> message(std::move(*static_cast<In*>(slot)));
    drop_oldest();
    return message;
  }

 private:
  static Task<std::optional<In>> receive_from(const Port* port) {
    if (port->has_turn()) {
      if (auto message = port->try_receive()) co_return message;
    }
    const Port same{AnyPort(*port)};  // The caller's may be moved meanwhile.
    for (bool open = true; open;) {
      open = co_await same.arrival();
      if (auto message = same.try_receive()) co_return message;
    }
    co_return std::nullopt;
  }
};

/// Two connected ports: `auto [here, there] = MessageChannel<int>();`.
template <class T, class Reply = T>
struct MessageChannel {
  MessageChannel() {
    auto [first, second] = detail::AnyPort::make_pair(detail::MessageType::of<Reply>(), detail::MessageType::of<T>());
    port1 = Port<Reply, T>(std::move(first));
    port2 = Port<T, Reply>(std::move(second));
  }

  /// Posts `T`.
  Port<Reply, T> port1;
  /// Posts `Reply`.
  Port<T, Reply> port2;
};

}  // namespace brood
