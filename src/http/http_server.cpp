#include "http/http_server.hpp"

#include <fmt/core.h>

#include <cstdio>

#include <brood/core/join.hpp>

#include "base/exception_text.hpp"
#include "core/loop.hpp"
#include "http/connection.hpp"

namespace brood::detail {
namespace {

constexpr std::size_t most_spare_exchanges = 64;

}  // namespace

HttpServer::HttpServer(Listener listener, http::Handler handle, const http::ServerOptions& settings)
    : options(settings),
      handler(std::move(handle)),
      ledger(Loop::current().local<ClientLedger>()),
      listener_(std::move(listener)) {}

Duration HttpServer::now() noexcept { return std::chrono::milliseconds(uv_now(Loop::find()->uv())); }

Task<> HttpServer::run() {
  co_await Yield();  // The owner has yet to get its handle, and to add its listeners.
  while (auto stream = co_await listener_.accept()) serving_.add(serve_connection(std::move(*stream)));
  closing_since = now();
  start_checking_deadlines();
  check_deadlines();
  co_await within(serving_.wait(), std::max(options.close_timeout, ledger.request_grace));
  destroy();
}

Task<> HttpServer::serve_connection(Stream stream) {
  const auto keep_while_a_handler_runs = shared_from_this();
  HttpConnection connection(*this, std::move(stream));
  if (!checking_deadlines_) start_checking_deadlines();
  connection.move_before(connections_);
  co_await connection.serve();
}

void HttpServer::start_checking_deadlines() {
  auto shortest = std::min({options.headers_timeout, options.stall_timeout, options.keep_alive_timeout});
  if (closing_since) shortest = std::min(shortest, options.close_grace);
  deadline_checks_ =
      set_interval([this] { check_deadlines(); }, std::min<Duration>(shortest / 8, std::chrono::seconds(1)));
  deadline_checks_.unref();
  checking_deadlines_ = true;
}

void HttpServer::check_deadlines() {
  if (closing_since && !ledger.spreads_closes) send_upgraded_away();
  const auto time = now();
  for (Link* link = &connections_.next(); link != &connections_; link = &link->next())
    static_cast<HttpConnection*>(link)->check_deadlines(time);
  checking_deadlines_ = !connections_.alone();
  if (!checking_deadlines_) deadline_checks_.cancel();
}

void HttpServer::send_upgraded_away() {
  std::vector<int> own;
  for (const auto& [connection, upgrade] : ledger.upgraded) {
    if (upgrade.server == this) own.push_back(connection);
  }
  for (const int connection : own) ledger.send_away(connection);
}

void HttpServer::stop_accepting() {
  // Closing the listener would reset them. Bounded, since more may keep coming.
  for (int count = 0; count < options.backlog; ++count) {
    auto stream = listener_.try_accept();
    if (!stream) break;
    serving_.add(serve_connection(std::move(*stream)));
  }
  listener_.close();
}

void HttpServer::destroy() noexcept {
  is_closed_ = true;
  became_closed_.notify_all();
  listener_.close();
  deadline_checks_.cancel();
  serving_.cancel();
  running_.cancel();
}

Task<> HttpServer::closed(std::shared_ptr<HttpServer> self) {
  while (!self->is_closed_) co_await self->became_closed_;
}

std::unique_ptr<Exchange> HttpServer::lend_exchange(HttpConnection& connection) {
  if (spare_exchanges_.empty()) spare_exchanges_.push_back(std::make_unique<Exchange>(options));
  auto exchange = std::move(spare_exchanges_.back());
  spare_exchanges_.pop_back();
  exchange->connection = &connection;
  return exchange;
}

void HttpServer::recycle(std::unique_ptr<Exchange> exchange) {
  if (spare_exchanges_.size() == most_spare_exchanges) return;
  exchange->reset();
  spare_exchanges_.push_back(std::move(exchange));
}

void HttpServer::report(const std::exception_ptr& error, const http::Request& request) const {
  if (events.error.emit(error)) return;
  // It may quote the client, who must not be able to forge a line of the log.
  auto text = message_of(error);
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < 0x20 || byte == 0x7F; }, ' ');
  (void)std::fputs(
      fmt::format("brood: the handler of {} {} threw: {}\n", request.method(), request.url(), text).c_str(), stderr);
}

}  // namespace brood::detail
