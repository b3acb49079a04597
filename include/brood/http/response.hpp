#pragma once

#include <brood/core/event.hpp>
#include <brood/io/stream.hpp>
#include <brood/value/value.hpp>

namespace brood {
namespace detail {
class Exchange;
}

namespace http {

/// A connection that has left HTTP.
struct Upgraded {
  Stream socket;
  /// What the client had already sent after its request.
  std::string head;
};

/// It is good until the handler has finished, and is ended then if the handler has not done so.
/// What is written after the client has left is dropped.
class Response {
 public:
  explicit Response(detail::Exchange& exchange) noexcept : exchange_(&exchange) {}
  Response(const Response&) = delete;
  Response& operator=(const Response&) = delete;

  // These throw once the head has been sent, and for a name or a value that could break it, such as a line break.

  /// From 200, the default, to 999.
  Response& status(int code);
  /// Replaces any header of that name.
  Response& set_header(std::string_view name, std::string_view value);
  /// For headers that repeat, such as Set-Cookie.
  Response& add_header(std::string_view name, std::string_view value);

  /// Sends the head, if it has not been, and part of the body: in chunks unless Content-Length was set.
  /// False asks the caller to wait for `drained`.
  bool write(std::string_view bytes);
  /// Throws if the client has left, or has read nothing for the server's `stall_timeout`. For a response that has no
  /// body, as to HEAD, it ends the response and throws, which the server does not count as the handler's fault.
  Task<> drained();
  /// Sends the rest. By itself, it sends the whole response in one write, with its length.
  void end(std::string_view bytes = {});
  /// Ends it with a value as JSON.
  void json(const Value& value);

  /// Answers 101 with the headers that were set, and gives up the socket. `going_away` fires when the server closes, or
  /// when a draining worker's turn to close this socket has come. With no listener, a drain shuts the socket down.
  [[nodiscard]] Upgraded upgrade(std::string_view protocol, std::weak_ptr<Event<>> going_away = {});

  [[nodiscard]] bool headers_sent() const noexcept;

 private:
  detail::Exchange* exchange_;
};

}  // namespace http
}  // namespace brood
