#include <brood/base/error.hpp>
#include <brood/ipc/message.hpp>

namespace brood {
namespace {

Fd shareable_socket_of(const Listener& server) {
  if (server.fd() < 0) {
    throw Error(std::errc::bad_file_descriptor, "send", "a listener",
                "it is closed, or a cluster's primary holds its socket");
  }
  return Fd::copy_of(server.fd());
}

}  // namespace

Handle::Handle(Kind kind, Fd fd, std::shared_ptr<void> held_while_open)
    : slot_(std::make_shared<Slot>(Slot{std::move(fd), std::move(held_while_open)})), kind_(kind) {}

Handle::Handle(Stream&& socket) : Handle(Kind::socket, std::move(socket).release()) {}

Handle::Handle(const Listener& server) : Handle(Kind::server, shareable_socket_of(server)) {}

Stream Handle::take_stream() const {
  auto token = slot_ ? slot_->held_while_open : nullptr;
  Stream stream(take_fd());
  stream.hold_while_open(std::move(token));
  return stream;
}

Listener Handle::take_listener() const { return Listener(take_fd()); }

Fd Handle::take_fd() const {
  if (!*this)
    throw Error(std::errc::bad_file_descriptor, "take", "a handle", "the message has none, or it has been taken");
  slot_->held_while_open.reset();
  return std::move(slot_->fd);
}

}  // namespace brood
