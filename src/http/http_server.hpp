#pragma once

#include <brood/http/server.hpp>

#include "http/exchange.hpp"
#include "io/client_ledger.hpp"

namespace brood::detail {

/// What an `http::Server` refers to: accepts connections, keeps their time limits, and closes in good order.
class HttpServer : public std::enable_shared_from_this<HttpServer> {
 public:
  HttpServer(Listener listener, http::Handler handle, const http::ServerOptions& settings);

  /// The loop's time, which costs nothing to ask for.
  static Duration now() noexcept;

  void start() { running_.add(run()); }
  /// Takes the connections that already wait, and no more.
  void stop_accepting();
  /// Drops everything.
  void destroy() noexcept;
  static Task<> closed(std::shared_ptr<HttpServer> self);

  std::unique_ptr<Exchange> lend_exchange(HttpConnection& connection);
  void recycle(std::unique_ptr<Exchange> exchange);
  void report(const std::exception_ptr& error, const http::Request& request) const;

  /// How long an idle connection is kept once the server is closing.
  [[nodiscard]] Duration idle_grace() const noexcept { return std::max(options.close_grace, ledger.idle_grace); }
  [[nodiscard]] std::size_t connections() const noexcept { return serving_.size(); }
  [[nodiscard]] const Address& address() const { return listener_.address(); }

  const http::ServerOptions options;
  const http::Handler handler;
  http::Server::Events events;
  std::optional<Duration> closing_since;
  ClientLedger& ledger;

 private:
  Task<> run();
  Task<> serve_connection(Stream stream);
  void start_checking_deadlines();
  void check_deadlines();
  void send_upgraded_away();

  Listener listener_;
  std::vector<std::unique_ptr<Exchange>> spare_exchanges_;
  Link connections_;
  /// Runs only while there are connections.
  Timer deadline_checks_;
  Condition became_closed_;
  bool checking_deadlines_ = false;
  bool is_closed_ = false;
  TaskGroup serving_;
  TaskGroup running_;
};

}  // namespace brood::detail
