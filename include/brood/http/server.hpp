#pragma once

#include <brood/base/error.hpp>
#include <brood/core/event.hpp>
#include <brood/core/gcc12.hpp>
#include <brood/core/timer.hpp>
#include <brood/http/request.hpp>
#include <brood/http/response.hpp>
#include <brood/io/net.hpp>

namespace brood {
namespace detail {
class HttpServer;
}

namespace http {

struct ServerOptions {
  /// Where to listen, as for `brood::listen`.
  std::string_view host{};
  std::uint16_t port = 0;
  TextView path{};
  int backlog = 4096;
  bool exclusive = false;
  Borrowed<Tls> tls{};

  /// Past these a request gets 431 or 413.
  std::size_t max_header_size = std::size_t{16} << 10;
  std::size_t max_body_size = std::size_t{128} << 20;

  /// For the whole head of a request.
  Duration headers_timeout = std::chrono::seconds(60);
  /// For a body to make any progress, in either direction.
  Duration stall_timeout = std::chrono::seconds(60);
  /// Between requests. Longer than the minute that proxies keep connections, so that they close first.
  Duration keep_alive_timeout = std::chrono::seconds(72);
  /// On closing: how long an idle connection gets to send one more request, and how long all of it may take.
  Duration close_grace = std::chrono::milliseconds(500);
  Duration close_timeout = std::chrono::seconds(30);
};

/// A function of `(Request&, Response&)` that returns nothing or a `Task<>`.
class Handler {
 public:
  template <class F>
    requires std::is_invocable_v<F&, Request&, Response&>
  Handler(F function)
      : function_([inner = std::move(function)](Request& request, Response& response) mutable -> Task<> {
          if constexpr (detail::is_task<std::invoke_result_t<F&, Request&, Response&>>) {
            return inner(request, response);
          } else {
            inner(request, response);
            return {};
          }
        }) {}

  /// An empty task if there is nothing to wait for.
  Task<> operator()(Request& request, Response& response) const { return function_(request, response); }

 private:
  Function<Task<>(Request&, Response&)> function_;
};

/// An HTTP/1.1 server. Destroying it drops its connections and cancels its handlers; `close` loses nothing.
class Server {
 public:
  struct Events {
    /// What a handler threw, after its client got a 500. With no listener it is printed on stderr.
    Event<std::exception_ptr> error;
  };

  Server() = default;
  /// Serves a listener that the caller has made, and ignores the options that say where to listen.
  Server(Listener listener, Handler handler, const ServerOptions& options = {});
  Server(Server&&) noexcept = default;
  Server& operator=(Server&& other) noexcept;
  ~Server();

  [[nodiscard]] const Address& address() const;
  [[nodiscard]] std::size_t connections() const;
  [[nodiscard]] Events& events() const;

  /// Stops accepting, lets handlers finish, answers what still comes with `Connection: close`, and finishes when
  /// all is flushed or `close_timeout` has passed. A cluster worker that is disconnected does the same, for
  /// as long as its supervisor allows if that is longer.
  Task<> close() const;
  /// Finishes when it has closed.
  Task<> closed() const;

 private:
  [[nodiscard]] const std::shared_ptr<detail::HttpServer>& state() const;

  std::shared_ptr<detail::HttpServer> state_;
};

}  // namespace http

namespace detail {

template <class F>
http::Handler as_handler(F&& function) {
  if constexpr (std::is_convertible_v<F, http::Handler>) {
    return std::forward<F>(function);
  } else {
    static_assert(sizeof(&function) == 0,
                  "brood: a handler takes (http::Request&, http::Response&), and returns nothing or a Task<>. One that "
                  "cannot be copied must be moved.");
    return [](http::Request&, http::Response&) {};
  }
}

Task<http::Server> listen_for_http(http::ServerOptions options, http::Handler handler);
Task<> serve_http(http::ServerOptions options, http::Handler handler);
}  // namespace detail

namespace http {

template <class F>
Task<Server> listen(const ServerOptions& options, F&& handler) {
  detail::refuse_what_gcc12_miscompiles<F>();
  return detail::listen_for_http(options, detail::as_handler(std::forward<F>(handler)));
}

/// Listens, and serves until the server closes. Cancelling it destroys the server.
template <class F>
Task<> serve(const ServerOptions& options, F&& handler) {
  detail::refuse_what_gcc12_miscompiles<F>();
  return detail::serve_http(options, detail::as_handler(std::forward<F>(handler)));
}

}  // namespace http
}  // namespace brood
