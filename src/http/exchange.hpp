#pragma once

#include <brood/http/server.hpp>

#include "http/wire/request_parser.hpp"
#include "http/wire/response_writer.hpp"

namespace brood::detail {

class HttpConnection;

/// All that a connection needs while a request is under way. An idle one gives it back, and so stays small.
class Exchange {
 public:
  using Params = std::vector<std::pair<std::string, std::string>>;

  explicit Exchange(const http::ServerOptions& options) : parser(options.max_header_size, options.max_body_size) {}

  [[nodiscard]] std::string_view unread() const noexcept { return in_.view().substr(used_); }
  void use(std::size_t count) noexcept { used_ += count; }
  /// Where to read to. `commit` says how much arrived.
  std::span<char> room(std::size_t size) {
    in_.drop_front(std::exchange(used_, 0));
    return {in_.room(size), size};
  }
  void commit(std::size_t count) noexcept { in_.commit(count); }

  void next_request() {
    parser.next_request();
    client_left.reset();
    rejection.reset();
    params.clear();
    invited_body = cut_short = false;
  }

  /// For another connection.
  void reset() {
    if (parser.has_begun() || !unread().empty() || rejection) next_request();
    in_.clear();
    out.clear();
    used_ = 0;
  }

  HttpConnection* connection = nullptr;
  RequestParser parser;
  /// Responses gather here, so that those to pipelined requests leave in one write.
  ByteBuffer out;
  ResponseWriter writer{out};
  http::Request request{*this};
  http::Response response{*this};
  /// Made when the handler asks for its token.
  std::optional<std::stop_source> client_left;
  /// What went wrong with the body.
  std::optional<Rejection> rejection;
  /// Of the route that has matched.
  Params params;
  bool invited_body = false;
  /// The handler was stopped because its response has no body.
  bool cut_short = false;

 private:
  ByteBuffer in_;
  std::size_t used_ = 0;
};

}  // namespace brood::detail
