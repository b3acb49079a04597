#include "io/acceptor.hpp"

namespace brood::detail {

SocketAcceptor::SocketAcceptor(Fd socket)
    : Acceptor(SocketAddress::local_of(socket.get()).to_address()),
      socket_(std::move(socket)),
      watcher_(socket_.get()) {}

Task<Fd> SocketAcceptor::accept() {
  while (socket_) {
    if (accepts_left_ > 0) {
      auto connection = accept_connection(socket_.get());
      if (connection && *connection) {
        --accepts_left_;
        co_return std::move(*connection);
      }
      if (!connection) co_await sleep(descriptor_shortage_pause);
    }
    co_await watcher_.readable();
    accepts_left_ = accepts_per_turn;
  }
  co_return Fd();
}

void SocketAcceptor::close() noexcept {
  file_.reset();
  watcher_.close();
  socket_.close();
}

}  // namespace brood::detail
