#pragma once

#include <brood/base/error.hpp>
#include <brood/core/event.hpp>
#include <brood/core/gcc12.hpp>
#include <brood/ipc/message.hpp>

namespace brood {
namespace detail {
class ChannelState;
}

/// Node's IPC channel, over any stream: whole messages, in order, in both directions. Over a Unix socket a
/// message can carry a socket or a server.
///
/// It keeps the loop alive while a `receive` waits, a `message` listener is on, or sent messages are still
/// queued. Destroying it disconnects.
class Channel {
 public:
  struct Events {
    /// While this has listeners they get the messages, and `receive` gets none.
    Event<Message> message;
    /// Objects whose `cmd` starts with "NODE_", which never count as messages.
    Event<Message> internal_message;
    /// The peer broke the protocol. The channel closes; the program goes on.
    Event<Error> error;
    Event<> disconnect;
  };

  Channel() = default;
  explicit Channel(Stream stream, Serialization serialization = Serialization::json);
  Channel(Channel&&) noexcept = default;
  Channel& operator=(Channel&& other) noexcept;
  ~Channel();

  /// Sends or queues a message. False asks the caller to wait for `drained`. Throws `broken_pipe` if the
  /// channel is closed, and `no_buffer_space` if 512 MiB are queued already.
  bool send(const Value& value, const Handle& handle = {});
  bool send(const Message& message) { return send(message.value, message.handle); }
  /// Finishes when everything sent has left this process.
  Task<> drained();

  /// The next message, or nothing once the channel has closed and all that came has been read. If it closed
  /// on an error, that is thrown instead. Cancelling it loses no message.
  Task<std::optional<Message>> receive();

  /// Sends a handle once, and says whether the peer could take it. `send` tries again instead.
  template <class T = Value>
  Task<bool> offer(T&& value, const Handle& handle) {
    detail::refuse_what_gcc12_miscompiles<T>();
    return offer_value(value, handle);
  }
  /// A round trip through the peer's loop that its program does not see. False if the channel closed first.
  Task<bool> ping();

  /// Delivers what has been sent, then closes.
  void disconnect();
  [[nodiscard]] bool connected() const noexcept;

  /// An unreferenced channel keeps the loop alive only to deliver what was sent.
  void unref() noexcept;
  void ref() noexcept;

  [[nodiscard]] Events& events() const;
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// For Brood's own use.
  [[nodiscard]] const std::shared_ptr<detail::ChannelState>& state() const;

 private:
  Task<bool> offer_value(const Value& value, const Handle& handle);

  std::shared_ptr<detail::ChannelState> state_;
};

}  // namespace brood
