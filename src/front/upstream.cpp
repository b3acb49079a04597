#include "front/upstream.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <brood/base/error.hpp>
#include <brood/core/join.hpp>

#include "base/descriptor_limit.hpp"
#include "io/descriptor_message.hpp"
#include "io/pairs.hpp"
#include "io/polled_device.hpp"
#include "io/scratch.hpp"
#include "io/socket.hpp"

namespace brood::detail::front {
namespace {

/// Below the shortest time that common servers keep an idle connection, so that their close cannot cross a request.
constexpr Duration longest_rest_at_a_port = std::chrono::seconds(1);

/// The supervisor must still be able to start a worker, and to answer a command.
void leave_descriptors_spare(const Fd& newest) {
  constexpr rlim_t reserve = 32;
  if (!newest || static_cast<rlim_t>(newest.get()) + reserve > descriptor_limit())
    throw Error(std::errc::too_many_files_open, "reach", "a worker");
}

// On loopback the first write nearly always finds the connection made, so there is nothing to wait for.
Fd begin_to_connect(const Address& port) {
  const SocketAddress address(port);
  Fd own(socket(address.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  leave_descriptors_spare(own);
  set_socket_option(own.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  if (::connect(own.get(), address.get(), address.size) != 0 && errno != EINPROGRESS)
    throw last_error("reach", "a worker");
  return own;
}

}  // namespace

Upstream::Upstream(Session& owner, std::shared_ptr<Backend> worker, std::uint64_t number, std::string_view addresses)
    : session(&owner), backend(std::move(worker)), id(number) {
  if (!backend->has_channel()) {
    stream = socket_stream(begin_to_connect(backend->port()));
    return;
  }
  auto [own, theirs] = open_socket_pair(SOCK_NONBLOCK);  // Node uses a socket that it is sent as it is.
  leave_descriptors_spare(theirs);
  if (send_with_descriptor(backend->channel(), fmt::format("{}{}\n", id, addresses), theirs.get()) < 0)
    throw Error(std::errc::connection_refused, "reach", "a worker");
  stream = socket_stream(std::move(own));
  far_end_ = std::move(theirs);
}

void Upstream::send(std::string_view bytes) noexcept {
  try {
    if (!bytes.empty()) stream.write(bytes);
  } catch (const Error& error) {
    note_failure(error);
  }
}

void Upstream::note_failure(const Error& error) noexcept {
  was_refused |= error.code() == std::errc::connection_refused;
  was_reset = true;
}

void Upstream::end() noexcept {
  if (stream.is_writable()) stream.end();
}

Task<> Upstream::close(std::shared_ptr<Upstream> self) {
  constexpr Duration longest_delivery = std::chrono::seconds(60);
  self->is_open_ = false;
  self->unlink();
  self->far_end_.close();
  try {
    if (self->stream.queued() > 0) co_await within(self->stream.drained(), longest_delivery);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the worker did not want the rest.
  }
  self->stream.destroy();
}

std::size_t Upstream::unread() const noexcept {
  int count = 0;
  if (far_end_) ioctl(far_end_.get(), FIONREAD, &count);
  return static_cast<std::size_t>(count);
}

// One read of a Unix socket is atomic, so the worker gets either a start of the request or nothing. If it has just got
// a start, the rest goes back, in order.
bool Upstream::take_back(std::size_t size) noexcept {
  if (size == 0 || size > scratch().size() || stream.queued() > 0 || unread() != size) return false;
  const long count = recv(far_end_.get(), scratch().data(), size, MSG_DONTWAIT);
  if (count > 0 && std::cmp_less(count, size)) send({scratch().data(), static_cast<std::size_t>(count)});
  return std::cmp_equal(count, size);
}

bool Upstream::is_reusable(Clock::time_point now) const noexcept {
  if (!stream.is_writable() || stream.queued() > 0) return false;
  return backend->has_channel() ? static_cast<bool>(far_end_) : now - used_at < longest_rest_at_a_port;
}

bool Upstream::has_hung_up() const noexcept {
  pollfd request{.fd = stream.fd(), .events = POLLRDHUP, .revents = 0};
  return !is_open() || poll(&request, 1, 0) > 0;
}

}  // namespace brood::detail::front
