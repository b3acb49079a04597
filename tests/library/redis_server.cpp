#include "redis_server.hpp"

#include "io/socket.hpp"

namespace brood::test {

RedisServer::RedisServer(Words options)
    : reservation_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)), options_(std::move(options)) {
  const detail::SocketAddress any_port({.host = "127.0.0.1"});
  EXPECT_EQ(bind(reservation_.get(), any_port.get(), any_port.size), 0);
  detail::set_socket_option(reservation_.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  const auto port = std::to_string(detail::SocketAddress::local_of(reservation_.get()).to_address().port);
  url = "redis://127.0.0.1:" + port;
  options_.insert(options_.end(), {"--bind", "127.0.0.1", "--port", port, "--dir", folder_.path, "--save", ""});
}

Task<> RedisServer::start() {
  process = spawn("redis-server", options_, {.kill_signal = SIGKILL, .die_with_parent = true});
  Lines log(process.out());
  while (const auto line = co_await log.next()) {
    if (line->find("Ready to accept connections") != std::string_view::npos) co_return;
  }
  throw Error(std::errc::io_error, "start", "redis-server");
}

Task<> RedisServer::kill() {
  process.kill(SIGKILL);
  co_await process.wait();
}

Task<> RedisServer::order(std::string_view command) const {
  const auto line = "set -f; redis-cli -e -u " + url + " " + std::string(command);
  co_await exec(line);
}

Task<> on_redis(Task<> (*body)(StoreOptions)) {
  RedisServer redis;
  co_await redis.start();
  const auto url = redis.url + "/1";
  co_await body({.url = url, .app = "shop", .timeout = 50s});
}

}  // namespace brood::test
