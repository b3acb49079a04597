#pragma once

#include "web/websocket_codec.hpp"

namespace brood::detail {

/// What a `WebSocket` refers to. It reads whether or not its owner does, so that pings and closes are answered.
class WebSocketConnection : public std::enable_shared_from_this<WebSocketConnection> {
 public:
  WebSocketConnection(http::Upgraded upgraded, bool is_client, const WebSocketOptions& options,
                      std::string agreed_protocol);

  /// Until it has closed.
  static Task<> run(std::shared_ptr<WebSocketConnection> self);
  static Task<std::optional<WebSocketMessage>> receive(std::shared_ptr<WebSocketConnection> self);
  static Task<> drained(std::shared_ptr<WebSocketConnection> self);
  static Task<CloseStatus> closed(std::shared_ptr<WebSocketConnection> self);

  bool send(std::string_view data, bool is_binary);
  void close(int code, std::string_view reason);
  /// Its handle has gone, and nobody will read it.
  void abandon(int code);
  [[nodiscard]] bool is_open() const noexcept { return !codec_.close_status; }

  const std::string protocol;
  /// For a server's: what its server fires.
  std::shared_ptr<Event<>> going_away;

 private:
  Task<> read_frames();
  Task<> linger();
  void flush() noexcept;
  static Task<> flush_soon(WebSocketConnection& self);
  void check_pulse();
  /// Since the last call, if the peer was behind then.
  bool has_output_moved() noexcept;
  void drop(std::string_view reason) noexcept;
  void start_close_timer();

  http::Upgraded link_;
  WebSocketCodec codec_;
  std::size_t max_backlog_;
  Condition changed_;
  Condition was_read_;
  Task<> flushing_;
  Timer pulse_;
  Timer close_timer_;
  std::uint64_t sent_ = 0;
  std::int64_t taken_at_last_check_ = 0;
  int silent_checks_ = 0;
  bool is_abandoned_ = false;
  bool is_behind_ = false;
  bool has_closed_ = false;
  bool is_closing_ = false;
};

}  // namespace brood::detail
