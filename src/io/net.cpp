#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cerrno>

#include <brood/base/error.hpp>
#include <brood/core/event.hpp>
#include <brood/core/join.hpp>
#include <brood/io/dns.hpp>
#include <brood/io/net.hpp>

#include "io/acceptor.hpp"
#include "io/polled_device.hpp"

namespace brood {
namespace {

Task<Stream> connect_to(Address target) {
  const detail::SocketAddress address(target);
  const auto fail = [&](int error) { return Error(static_cast<std::errc>(error), "connect to", target.to_string()); };
  Fd fd(socket(address.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd) throw fail(errno);
  while (::connect(fd.get(), address.get(), address.size) != 0) {
    if (errno == EINPROGRESS) {
      detail::FdWatcher watcher(fd.get());
      co_await watcher.writable();
      if (const int error = detail::socket_option(fd.get(), SOL_SOCKET, SO_ERROR)) throw fail(error);
      break;
    }
    // A Unix listener's queue is full, and there is no event for when it has room.
    if (errno != EAGAIN || address.family() != AF_UNIX) throw fail(errno);
    co_await sleep(std::chrono::milliseconds(1));
  }
  if (address.family() != AF_UNIX) detail::set_socket_option(fd.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  co_return detail::socket_stream(std::move(fd));
}

/// Each address has a head start on the next, so that one which is silent does not hold up the rest.
Task<Stream> connect_to_first(std::span<const std::string> hosts, std::uint16_t port) {
  constexpr auto head_start = std::chrono::milliseconds(250);
  const Address target{.host = hosts.front(), .port = port};
  const auto attempt = connect_to(target);
  if (hosts.size() == 1) co_return co_await attempt;

  std::optional<Stream> winner;
  std::exception_ptr first_error;
  Event<> finished;
  const auto watch = [&](const Task<Stream>& watched) -> Task<> {
    try {
      winner = co_await watched;
    } catch (const Error&) {
      if (!first_error) first_error = std::current_exception();
    }
    finished.emit();
  };
  const auto first = watch(attempt);
  if (first.pending()) co_await within(finished.next(), head_start);
  if (winner) co_return std::move(*winner);
  const auto others = connect_to_first(hosts.subspan(1), port);
  const auto rest = watch(others);
  while (!winner && (first.pending() || rest.pending())) co_await finished.next();
  if (!winner) std::rethrow_exception(first_error);
  co_return std::move(*winner);
}

}  // namespace

Listener::Listener(Fd socket) {
  if (detail::socket_option(socket.get(), SOL_SOCKET, SO_ACCEPTCONN) != 1 &&
      ::listen(socket.get(), detail::default_backlog) != 0) {
    throw last_error("listen on", "a descriptor");
  }
  acceptor_ = std::make_shared<detail::Acceptor>(std::move(socket));
}

Listener& Listener::operator=(Listener&& other) noexcept {
  const Listener replaced(std::exchange(acceptor_, std::move(other.acceptor_)));
  return *this;
}

const std::shared_ptr<detail::Acceptor>& Listener::acceptor() const {
  if (!acceptor_) throw Error(std::errc::bad_file_descriptor, "use", "a listener", "it is empty");
  return acceptor_;
}

Task<std::optional<Stream>> Listener::accept() { return detail::Acceptor::accept(acceptor()); }

std::optional<Stream> Listener::try_accept() { return acceptor()->try_accept(); }

void Listener::use_tls(const Tls& tls) { acceptor()->use_tls(detail::engine_in(tls, true)); }

void Listener::close() noexcept {
  if (acceptor_) acceptor_->close();
}

void Listener::unref() {
  if (acceptor_) acceptor_->set_referenced(false);
}

void Listener::ref() {
  if (acceptor_) acceptor_->set_referenced(true);
}

const Address& Listener::address() const { return acceptor()->address(); }

int Listener::fd() const noexcept { return acceptor_ ? acceptor_->fd() : -1; }

Task<Listener> listen(ListenOptions options) { return detail::open_listener(options, false); }

Task<Listener> detail::open_listener(ListenOptions options, bool is_for_http) {
  detail::Binding binding{
      .address = {.host = std::string(options.host), .port = options.port, .path = std::string(options.path)},
      .ipv6_only = options.ipv6_only,
      .backlog = options.backlog};
  const auto tls = engine_in(options.tls, true);
  if (!binding.address.host.empty()) binding.address.host = (co_await lookup(binding.address.host)).front();
  std::shared_ptr<Acceptor> acceptor;
  if (!options.exclusive) {
    auto secret = tls ? tls->ticket_secret() : "";
    auto lease = co_await lease_from_primary(binding, is_for_http && !tls, std::move(secret));
    if (lease && tls && !lease->ticket_secret.empty()) tls->set_ticket_secret(lease->ticket_secret);
    if (lease) acceptor = std::make_shared<Acceptor>(std::move(lease));
  }
  if (!acceptor) {
    acceptor = std::make_shared<Acceptor>(open_socket(binding));
    if (has_file(binding.address)) acceptor->remove_file_on_close();
  }
  acceptor->use_tls(tls);
  co_return Listener(std::move(acceptor));
}

Task<Stream> connect(ConnectOptions options) {
  const Address target{.port = options.port, .path = std::string(options.path)};
  const std::string host(options.host);
  const auto tls = detail::engine_in(options.tls, false);
  Stream stream;
  if (target.path.empty()) {
    const auto hosts = co_await lookup(host);
    stream = co_await connect_to_first(hosts, options.port);
  } else {
    stream = co_await connect_to(target);
  }
  if (tls) stream = co_await tls->connect(std::move(stream).release(), host);
  co_return stream;
}

}  // namespace brood
