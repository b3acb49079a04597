#include "ipc/transport.hpp"

#include <sys/socket.h>

#include "core/loop.hpp"
#include "ipc/shared_memory_stream.hpp"

namespace brood::detail {

Transport::Transport(Stream socket, Framing framing)
    : socket_(std::move(socket)), frames_(framing), outbox_(socket_, framing) {
  busy_socket_.stream = &socket_;
  socket_.accept_descriptors();
}

void Transport::watch_socket_if_busy() {
  constexpr auto busy_gap = std::chrono::microseconds(30);
  const auto now = Clock::now();
  if (now - std::exchange(busy_socket_.last_read, now) < busy_gap) Loop::current().watch_memory(busy_socket_);
}

void Transport::reply(const Value& value) noexcept {
  try {
    outbox_.send_at_once(value);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the peer has left, and the reader will notice.
  }
}

Task<> Transport::drained() {
  co_await socket_.drained();
  if (shared_memory_) co_await shared_memory_.drained();
}

void Transport::propose_shared_memory() {
  try {
    auto [stream, invitation] = create_shared_memory_stream();
    outbox_.send_at_once(Object{{"cmd", share_command}}, std::move(invitation));
    shared_memory_ = std::move(stream);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

void Transport::accept_shared_memory(Fd invitation) {
  if (!invitation || shared_memory_) return;
  try {
    shared_memory_ = join_shared_memory_stream(std::move(invitation));
  } catch (const Error&) {
    return;
  }
  if (is_reading_shut_down_) shutdown(shared_memory_.fd(), SHUT_RD);
  write_to_shared_memory();
}

bool Transport::switch_to_shared_memory() {
  if (!shared_memory_) return false;
  source_ = &shared_memory_;
  frames_.set_framing(Framing::advanced);
  write_to_shared_memory();
  return true;
}

void Transport::write_to_shared_memory() {
  if (&outbox_.stream() == &shared_memory_) return;
  reply(Object{{"cmd", switch_command}});
  outbox_.switch_to(shared_memory_);
}

void Transport::shut_down_reading() noexcept {
  is_reading_shut_down_ = true;
  for (const Stream* stream : {&socket_, &shared_memory_}) {
    if (*stream) shutdown(stream->fd(), SHUT_RD);
  }
}

void Transport::destroy() {
  socket_.destroy();
  shared_memory_.destroy();
}

}  // namespace brood::detail
