#include <cerrno>

#include <brood/base/error.hpp>
#include <brood/io/dns.hpp>
#include <brood/io/udp.hpp>

#include "core/fd_watcher.hpp"
#include "core/loop.hpp"
#include "io/client_ledger.hpp"
#include "io/lease.hpp"
#include "io/scratch.hpp"

namespace brood {

class UdpSocket::State {
 public:
  explicit State(Fd bound, std::unique_ptr<detail::Lease> share = nullptr)
      : fd(std::move(bound)), watcher(fd.get()), lease(std::move(share)) {
    if (!lease) return;
    token = lease->connection_token(-1);
    lease->on_revoked = [this] {
      // A supervisor has stopped it reading by now, and gives it time to answer what it has read.
      if (may_read()) {
        close();
      } else {
        closing = set_timeout([this] { close(); }, time_to_answer);
      }
    };
  }

  /// Every worker has the same socket, so one that is not in service must leave it to the others.
  [[nodiscard]] bool may_read() const {
    return !lease || detail::Loop::current().local<detail::ClientLedger>().reads_datagrams;
  }

  void close() noexcept {
    watcher.close();
    fd.close();
    lease.reset();
    token.reset();
    closing.cancel();
  }

  /// A flood must not starve the loop.
  static constexpr int reads_per_turn = 32;
  static constexpr Duration time_to_answer = std::chrono::seconds(1);

  Fd fd;
  detail::FdWatcher watcher;
  std::unique_ptr<detail::Lease> lease;
  std::shared_ptr<void> token;
  Timer closing;
  int reads_left = reads_per_turn;
};

UdpSocket::UdpSocket(Fd socket) : state_(std::make_shared<State>(std::move(socket))) {}

UdpSocket& UdpSocket::operator=(UdpSocket&& other) noexcept {
  const UdpSocket replaced(std::exchange(state_, std::move(other.state_)));
  return *this;
}

Task<std::optional<Datagram>> UdpSocket::receive() const {
  const auto self = state_;
  while (self && self->fd) {
    if (!self->may_read()) {
      co_await sleep(std::chrono::milliseconds(10));
      continue;
    }
    if (self->reads_left-- > 0) {
      const auto buffer = detail::scratch();
      detail::SocketAddress from;
      const auto count = recvfrom(self->fd.get(), buffer.data(), buffer.size(), 0, from.get(), &from.size);
      if (count >= 0)
        co_return Datagram{std::string(buffer.data(), static_cast<std::size_t>(count)), from.to_address()};
      if (errno != EAGAIN) throw last_error("receive", "a datagram");
    }
    co_await self->watcher.readable();
    self->reads_left = State::reads_per_turn;
  }
  co_return std::nullopt;
}

Task<> UdpSocket::send(std::string bytes, std::string host, std::uint16_t port) const {
  const Address to{.host = std::move(host), .port = port};
  const auto self = state_;
  const detail::SocketAddress target(to);
  while (sendto(self ? self->fd.get() : -1, bytes.data(), bytes.size(), 0, target.get(), target.size) < 0) {
    const auto code = static_cast<std::errc>(errno);
    if (code != std::errc::resource_unavailable_try_again) throw Error(code, "send a datagram to", to.to_string());
    co_await self->watcher.writable();
  }
}

void UdpSocket::close() noexcept {
  if (state_) state_->close();
}

Address UdpSocket::address() const { return detail::SocketAddress::local_of(fd()).to_address(); }

int UdpSocket::fd() const noexcept { return state_ ? state_->fd.get() : -1; }

Task<UdpSocket> bind_udp(UdpOptions options) {
  detail::Binding binding{.address = {.port = options.port}, .datagram = true, .reuse_address = options.reuse_address};
  binding.address.host = (co_await lookup(std::string(options.host))).front();
  std::unique_ptr<detail::Lease> lease;
  if (!options.exclusive) lease = co_await detail::lease_from_primary(binding);
  Fd socket = lease ? std::move(lease->socket) : detail::open_socket(binding);
  co_return UdpSocket(std::make_shared<UdpSocket::State>(std::move(socket), std::move(lease)));
}

}  // namespace brood
