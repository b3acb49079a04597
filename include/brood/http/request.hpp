#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <brood/core/task.hpp>
#include <brood/http/status_error.hpp>
#include <brood/io/address.hpp>
#include <brood/value/convert.hpp>

namespace brood {
namespace detail {
class Exchange;
}

namespace http {

struct Header {
  std::string_view name;
  std::string_view value;
};

/// It, and every view that it gives, is good until the handler has finished.
class Request {
 public:
  explicit Request(detail::Exchange& exchange) noexcept : exchange_(&exchange) {}
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  [[nodiscard]] std::string_view method() const noexcept;
  /// As it was sent: "/a%20b?q=1".
  [[nodiscard]] std::string_view url() const noexcept;
  /// Decoded, without the query: "/a b". An escaped slash stays "%2F". It may hold "..", so leave files to `send_file`.
  [[nodiscard]] std::string_view path() const noexcept;
  /// The parts between the path's slashes, each decoded in full.
  [[nodiscard]] std::vector<std::string> segments() const;
  /// What the route's `:name` or `*name` has matched, decoded. Throws if it has no such part.
  [[nodiscard]] const std::string& param(std::string_view name) const;
  /// The first value of a query parameter, decoded.
  [[nodiscard]] std::optional<std::string> query(std::string_view name) const;
  /// All of them, in order.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> query() const;

  /// The first header of that name, in any letter case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept;
  [[nodiscard]] std::vector<Header> headers() const;

  /// Whether it announces a body that is not empty, or a chunked one.
  [[nodiscard]] bool has_body() const noexcept;
  /// The next piece of the body, or nothing at its end. The client is slowed until it is asked for, and one that
  /// sent `Expect: 100-continue` is invited only now. If the body is malformed, too large, late or cut off, this
  /// throws, and a handler that lets that through answers with the fitting 4xx.
  Task<std::optional<std::string>> read();
  /// The rest of the body.
  Task<std::string> body();
  /// The body as JSON, converted. If it is not JSON or does not fit, this throws a `StatusError` of 400 that says why.
  template <class T = Value>
  Task<T> json() {
    const auto value = co_await read_json();
    try {
      co_return value.template as<T>();
    } catch (const Error& error) {
      throw StatusError(400, error.what());
    }
  }

  /// Whether it asks for another protocol. See `Response::upgrade`.
  [[nodiscard]] bool is_upgrade() const noexcept;
  [[nodiscard]] Address remote_address() const;
  /// Triggered when the client has left or stopped sending. The handler runs on.
  [[nodiscard]] std::stop_token stop_token();

 private:
  friend class Router;

  Task<Value> read_json();

  detail::Exchange* exchange_;
};

}  // namespace http
}  // namespace brood
