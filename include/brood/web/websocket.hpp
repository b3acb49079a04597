#pragma once

// WebSockets, as a server and as a client. Link `brood::web`.

#include <brood/core/timer.hpp>
#include <brood/http/response.hpp>
#include <brood/io/tls.hpp>
#include <brood/web/headers.hpp>

namespace brood {
namespace detail {
class WebSocketConnection;
}

struct WebSocketOptions {
  /// A subprotocol. A client offers it, and a server chooses it if it is offered.
  std::string_view protocol{};
  /// A larger message from the peer closes the connection, with 1009.
  std::size_t max_message_size = std::size_t{16} << 20;
  /// A peer that leaves this much unread is dropped, so that it cannot fill our memory.
  std::size_t max_backlog = std::size_t{64} << 20;
  /// A peer that has been silent for all of such an interval is pinged, and dropped after as long again. Zero is never.
  Duration ping_interval = std::chrono::seconds(30);

  /// For a client. A wss:// URL needs no `tls` unless the system's authorities will not do.
  HeaderList headers{};
  Borrowed<Tls> tls{};
  Duration connect_timeout = std::chrono::seconds(10);
};

static_assert(std::is_trivially_copyable_v<WebSocketOptions>);

struct WebSocketMessage {
  /// Unless it is binary, it has been checked to be UTF-8.
  std::string data;
  bool is_binary = false;
};

struct CloseStatus {
  /// That of the side which closed first: 1005 if it gave none, and 1006 if the connection was lost.
  int code = 0;
  std::string reason;
};

/// One connection. It answers pings by itself. When its server closes or its worker drains, it closes with 1001.
/// Destroying it closes it with 1000, or with 1011 during an exception, after what has been sent.
class WebSocket {
 public:
  /// In a handler: answers with 101, or throws a `StatusError` if the request is not for a WebSocket. Any site's page
  /// may connect, so check the Origin header first if cookies say who the client is.
  [[nodiscard]] static WebSocket accept(http::Request& request, http::Response& response,
                                        const WebSocketOptions& options = {});
  /// To a ws:// or wss:// URL.
  static Task<WebSocket> connect(std::string_view url, const WebSocketOptions& options = {});

  WebSocket() = default;
  WebSocket(WebSocket&&) noexcept = default;
  WebSocket& operator=(WebSocket&& other) noexcept;
  ~WebSocket();

  /// The next message, or nothing once it has closed. Cancelling it loses none, and not calling it slows the peer.
  Task<std::optional<WebSocketMessage>> receive() const;

  /// Each queues a message, and false asks the caller to wait for `drained`. Text that is not UTF-8 is an error. Once
  /// it is closing, a message is dropped, so that sending to many needs no check of each.
  bool send(std::string_view text) const;
  bool send_binary(std::string_view bytes) const;
  bool send(const WebSocketMessage& message) const {
    return message.is_binary ? send_binary(message.data) : send(message.data);
  }
  /// Throws `broken_pipe` if it is closing.
  Task<> drained() const;

  /// Begins to close. `receive` goes on until the peer has answered, for which it gets 5 s.
  void close(int code = 1000, std::string_view reason = {}) const;
  /// Finishes when it has closed.
  Task<CloseStatus> closed() const;
  /// False from when either side begins to close.
  [[nodiscard]] bool is_open() const;
  /// The subprotocol that was agreed, if any.
  [[nodiscard]] const std::string& protocol() const;

 private:
  explicit WebSocket(std::shared_ptr<detail::WebSocketConnection> connection);
  [[nodiscard]] const std::shared_ptr<detail::WebSocketConnection>& connection() const;

  std::shared_ptr<detail::WebSocketConnection> connection_;
  int exceptions_at_start_ = 0;
};

}  // namespace brood
