#pragma once

// An HTTP client. Link `brood::web`.

#include <brood/core/timer.hpp>
#include <brood/io/stream.hpp>
#include <brood/io/tls.hpp>
#include <brood/value/json.hpp>
#include <brood/web/headers.hpp>

namespace brood {
namespace detail {
class Transfer;
}

/// They hold views, and are copied before the call first waits, so they may be written inside the call.
struct FetchOptions {
  /// By default GET, or POST if there is a body.
  std::string_view method{};
  HeaderList headers{};
  OptionalText body{};
  /// A body, sent with its Content-Type.
  Borrowed<Value> json{};
  /// For all of it, from the call to the body's end. Zero is no limit.
  Duration timeout{};
  /// For a connection to be made, and for a server that has gone silent.
  Duration connect_timeout = std::chrono::seconds(10);
  Duration stall_timeout = std::chrono::seconds(300);
  /// Of the response's body, once it is decompressed.
  std::uint64_t max_size = std::uint64_t{1} << 30;
  /// With 0, a redirect is itself the response.
  int max_redirects = 20;
  TlsOptions tls{};
};

static_assert(std::is_trivially_copyable_v<FetchOptions>);

/// A response whose head has come. Its body is fetched as fast as it is read, and destroying it drops the rest.
class FetchResponse {
 public:
  explicit FetchResponse(std::shared_ptr<detail::Transfer> transfer) noexcept : transfer_(std::move(transfer)) {}
  FetchResponse(FetchResponse&&) noexcept = default;
  FetchResponse& operator=(FetchResponse&&) noexcept = default;

  [[nodiscard]] int status() const;
  /// Whether the status is from 200 to 299. As in Node, no status is an error.
  [[nodiscard]] bool ok() const { return status() / 100 == 2; }
  /// After any redirects.
  [[nodiscard]] std::string url() const;
  /// The first of that name, in any letter case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const;
  [[nodiscard]] std::vector<http::Header> headers() const;

  /// The next piece of the body, or nothing at its end. It throws if the body is cut off, late or too large.
  Task<std::optional<std::string>> read() const;
  /// The rest of the body, as bytes.
  Task<std::string> text() const;
  template <class T = Value>
  Task<T> json() const {
    co_return from_json(co_await text()).template as<T>();
  }

 private:
  [[nodiscard]] const std::shared_ptr<detail::Transfer>& transfer() const;

  std::shared_ptr<detail::Transfer> transfer_;
};

/// Sends a request to an http:// or https:// URL. It checks certificates, follows redirects, decompresses, and keeps
/// connections for this loop's later calls. Cancelling it abandons the request.
Task<FetchResponse> fetch(std::string_view url, const FetchOptions& options = {});
/// The same with a body that is read as it is sent. It cannot be sent again, so a redirect that needs that is an error.
Task<FetchResponse> fetch(std::string_view url, const FetchOptions& options, Stream body);

}  // namespace brood
