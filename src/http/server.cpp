#include <brood/base/error.hpp>
#include <brood/http/server.hpp>

#include "http/http_server.hpp"
#include "io/lease.hpp"

namespace brood::http {

using detail::HttpServer;

Server::Server(Listener listener, Handler handler, const ServerOptions& options) {
  if (options.tls) listener.use_tls(*options.tls);
  state_ = std::make_shared<HttpServer>(std::move(listener), std::move(handler), options);
  state_->start();
}

Server& Server::operator=(Server&& other) noexcept {
  Server replaced;
  replaced.state_ = std::exchange(state_, std::move(other.state_));
  return *this;
}

Server::~Server() {
  if (state_) state_->destroy();
}

const std::shared_ptr<HttpServer>& Server::state() const {
  if (!state_) throw Error(std::errc::bad_file_descriptor, "use", "a server", "the handle is empty");
  return state_;
}

const Address& Server::address() const { return state()->address(); }

std::size_t Server::connections() const { return state()->connections(); }

Server::Events& Server::events() const { return state()->events; }

Task<> Server::close() const {
  state()->stop_accepting();
  return closed();
}

Task<> Server::closed() const { return HttpServer::closed(state()); }

}  // namespace brood::http

namespace brood::detail {

Task<http::Server> listen_for_http(http::ServerOptions options, http::Handler handler) {
  const ListenOptions where{.host = options.host,
                            .port = options.port,
                            .path = options.path,
                            .backlog = options.backlog,
                            .exclusive = options.exclusive,
                            .tls = std::exchange(options.tls, {})};
  auto listener = co_await open_listener(where, true);
  co_return http::Server(std::move(listener), std::move(handler), options);
}

Task<> serve_http(http::ServerOptions options, http::Handler handler) {
  const auto server = co_await listen_for_http(options, std::move(handler));
  co_await server.closed();
}

}  // namespace brood::detail
