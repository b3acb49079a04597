#include "store/redis/primary.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>

#include <brood/core/join.hpp>
#include <brood/io/net.hpp>

#include "io/socket.hpp"
#include "store/connection.hpp"
#include "store/redis/resp.hpp"

namespace brood::detail {
namespace {

/// A subscriber sends nothing, so only these probes show that the other machine has gone.
void probe_when_idle(int socket) {
  set_socket_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 10);
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 3);
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 3);
}

/// It has one reply, even with no password to give.
std::string login_command(const RedisLogin& login) {
  if (!login.user.empty()) return resp::command("AUTH", login.user, login.password);
  return login.password.empty() ? resp::command("PING") : resp::command("AUTH", login.password);
}

Task<Value> good_reply(resp::ReplyReader& replies, const std::string& peer) {
  auto reply = co_await replies.next();
  if (reply.is<ErrorValue>()) throw resp::error_in(reply, peer);
  co_return reply;
}

/// A machine that has gone says nothing, and its name may lead elsewhere by now.
template <class T>
Task<T> in_time(Task<T> attempt, Duration limit, Address address) {
  auto result = co_await within(std::move(attempt), limit);
  if (!result) throw Error(std::errc::timed_out, "connect to", address.to_string());
  if constexpr (!std::is_void_v<T>) co_return std::move(*result);
}

Task<> sleep_unreferenced(Duration delay) {
  Condition passed;
  auto timer = set_timeout([&] { passed.notify_all(); }, delay);
  timer.unref();
  co_await passed;
}

}  // namespace

struct PrimaryFinder::SentinelAnswer {
  Address primary;
  /// It is subscribed to news of failovers.
  Stream stream;
  std::optional<resp::ReplyReader> news;
};

Task<Stream> PrimaryFinder::dial(Address address) const {
  const auto tls = url_.uses_tls ? Tls::client({.cert = url_.cert, .key = url_.key, .ca = url_.ca}) : Tls();
  auto stream = co_await brood::connect({.host = address.host, .port = address.port, .tls = tls});
  probe_when_idle(stream.fd());
  co_return stream;
}

Task<Stream> PrimaryFinder::connect() {
  primary_ = url_.addresses.front();
  if (url_.has_sentinels()) {
    SentinelAnswer answer;
    co_await ask_sentinels(answer);
    primary_ = answer.primary;
  }
  const auto greeting = in_time(greet_primary(primary_), timeout_ / 2, primary_);
  try {
    co_return co_await greeting;
  } catch (const Error&) {
    pass_over_sentinel();  // It may have missed a failover.
    throw;
  }
}

void PrimaryFinder::pass_over_sentinel() { std::ranges::rotate(url_.addresses, url_.addresses.begin() + 1); }

Task<Stream> PrimaryFinder::greet_primary(Address address) const {
  const auto peer = "Redis at " + address.to_string();
  auto stream = co_await dial(address);
  stream.write(login_command(url_.login) + resp::command("INFO", "server") +
               (url_.database == 0 ? "" : resp::command("SELECT", url_.database)) + resp::command("DEL", probe_key_));
  resp::ReplyReader replies(stream, peer);
  try {
    co_await good_reply(replies, peer);
  } catch (const Error& error) {
    if (url_.uses_tls || error.code() != std::errc::connection_reset) throw;
    throw Error(error.code(), "use", peer, "it has closed the connection; if it needs TLS, write rediss://");
  }

  const auto info = co_await replies.next();
  const auto says = [&](const char* mode) {
    return info.is<std::string>() && info.get<std::string>().find(mode) != std::string::npos;
  };
  if (says("_mode:cluster")) throw resp::cluster_refusal(peer);
  if (says("_mode:sentinel"))
    throw Error(std::errc::not_supported, "use", peer, "it is a Sentinel; write redis+sentinel://HOST:PORT/NAME");
  if (url_.database != 0) co_await good_reply(replies, peer);
  // Other errors are left to the calls that meet them, since some may work.
  if (const auto probed = co_await replies.next(); probed.is<ErrorValue>()) {
    if (resp::is_not_primary(probed) || resp::error_in(probed, peer).code() == std::errc::not_supported)
      throw resp::error_in(probed, peer);
  }
  co_return stream;
}

Task<> PrimaryFinder::ask_sentinel(Address address, SentinelAnswer& answer) const {
  const auto peer = "the Sentinel at " + address.to_string();
  const bool has_own_login = url_.sentinel_login != RedisLogin();
  answer.stream = co_await dial(address);
  answer.stream.write(login_command(has_own_login ? url_.sentinel_login : url_.login) +
                      resp::command("SENTINEL", "get-master-addr-by-name", url_.primary_name) +
                      resp::command("SUBSCRIBE", "+switch-master"));
  auto& replies = answer.news.emplace(answer.stream, peer);
  // It may have the primary's password, or none.
  const auto login = has_own_login ? good_reply(replies, peer) : replies.next();
  co_await login;
  const auto primary = co_await good_reply(replies, peer);
  if (!primary[1].is<std::string>())
    throw Error(std::errc::invalid_argument, "use", peer, "it knows no primary called " + url_.primary_name);
  answer.primary = {primary[0].as<std::string>(),
                    static_cast<std::uint16_t>(std::strtol(primary[1].get<std::string>().c_str(), nullptr, 10))};
  co_await replies.next();
}

Task<> PrimaryFinder::ask_sentinels(SentinelAnswer& answer) {
  std::optional<Error> failure;
  bool has_hope = false;
  for (auto left = url_.addresses.size(); left > 0; --left) {
    try {
      const auto asking = in_time(ask_sentinel(url_.addresses.front(), answer), timeout_ / 5, url_.addresses.front());
      co_await asking;
      co_return;
    } catch (const Error& error) {
      if (!failure || may_pass(*failure)) failure = error;
      has_hope |= may_pass(error);
    }
    pass_over_sentinel();
  }
  const auto& worst = failure.value();
  throw Error(has_hope ? std::errc::host_unreachable : worst.code(), worst.operation(), worst.subject(), worst.cause());
}

Task<> PrimaryFinder::moved() {
  while (true) {
    try {
      SentinelAnswer answer;
      co_await ask_sentinels(answer);
      if (answer.primary != primary_) co_return;
      answer.stream.unref();
      co_await answer.news.value().next();
      continue;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the primary goes on without them.
    }
    co_await sleep_unreferenced(std::chrono::seconds(1));
  }
}

}  // namespace brood::detail
