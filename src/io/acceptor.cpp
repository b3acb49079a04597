#include "io/acceptor.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <brood/core/join.hpp>

#include "io/polled_device.hpp"

namespace brood::detail {

Acceptor::Acceptor(Fd socket)
    : socket_(std::move(socket)), address_(SocketAddress::local_of(socket_.get()).to_address()) {
  watcher_.emplace(socket_.get());
}

Acceptor::Acceptor(std::unique_ptr<Lease> lease)
    : socket_(std::move(lease->socket)), lease_(std::move(lease)), address_(lease_->address) {
  if (socket_) watcher_.emplace(socket_.get());
  lease_->on_revoked = [this] { close(); };
}

std::optional<Stream> Acceptor::try_accept() {
  if (auto dispatched = lease_ ? lease_->take_dispatched() : Stream()) return dispatched;
  Fd connection = lease_ ? lease_->take_handed_over() : Fd();
  if (!connection && socket_) {
    auto accepted = accept_connection(socket_.get());
    short_of_descriptors_ = !accepted;
    if (accepted) connection = std::move(*accepted);
  }
  if (!connection) return std::nullopt;
  if (address_.path.empty()) set_socket_option(connection.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  auto stream = tls_ ? tls_->accept(std::move(connection)) : socket_stream(std::move(connection));
  if (lease_) stream.hold_while_open(lease_->connection_token(stream.fd()));
  return stream;
}

Task<std::optional<Stream>> Acceptor::accept(std::shared_ptr<Acceptor> self) {
  while (self->socket_ || self->lease_) {
    if (self->accepts_left_-- > 0) {
      if (auto stream = self->try_accept()) co_return stream;
    }
    co_await self->wait();
    self->accepts_left_ = accepts_per_turn;
  }
  co_return std::nullopt;
}

Task<> Acceptor::wait() {
  if (short_of_descriptors_) co_return co_await sleep(descriptor_shortage_pause);
  if (!lease_) co_return co_await watcher_->readable();
  if (!watcher_) co_return co_await lease_->handed_over();
  co_await race(watcher_->readable(), lease_->handed_over());
}

void Acceptor::close() noexcept {
  file_.reset();
  if (watcher_) watcher_->close();
  socket_.close();
  lease_.reset();
  short_of_descriptors_ = false;
}

void Acceptor::set_referenced(bool referenced) {
  if (watcher_) watcher_->set_referenced(referenced);
  if (lease_) lease_->set_referenced(referenced);
}

}  // namespace brood::detail
