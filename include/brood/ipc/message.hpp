#pragma once

#include <memory>

#include <brood/io/net.hpp>
#include <brood/value/value.hpp>

namespace brood {

/// Node's `serialization` option. Both ends of a channel must agree on it.
enum class Serialization : std::uint8_t { json, advanced };

/// A socket or a server that travels with a message. Copies refer to the same one, and whoever takes it first
/// has it; if nobody does, it is closed.
class Handle {
 public:
  /// What a Node receiver makes of it. The `native` kinds are the bare handles that its cluster uses.
  enum class Kind : std::uint8_t { socket, server, udp_socket, native, native_udp };

  Handle() = default;
  Handle(Kind kind, Fd fd, std::shared_ptr<void> held_while_open = {});
  /// Gives the connection away. To keep it too, as Node's `keepOpen` does, send `Stream(Fd::copy_of(stream.fd()))`.
  Handle(Stream&& socket);
  /// Shares the listener: both ends then accept from it.
  Handle(const Listener& server);

  [[nodiscard]] Kind kind() const noexcept { return kind_; }
  /// Whether there is something to take.
  explicit operator bool() const noexcept { return slot_ && slot_->fd; }

  [[nodiscard]] int fd() const noexcept { return slot_ ? slot_->fd.get() : -1; }

  [[nodiscard]] Stream take_stream() const;
  [[nodiscard]] Listener take_listener() const;
  [[nodiscard]] Fd take_fd() const;

 private:
  struct Slot {
    Fd fd;
    std::shared_ptr<void> held_while_open;
  };

  std::shared_ptr<Slot> slot_;
  Kind kind_ = Kind::socket;
};

struct Message {
  Value value;
  Handle handle{};
};

}  // namespace brood
