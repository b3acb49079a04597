#pragma once

#include <deque>

#include <brood/web/websocket.hpp>

#include "base/byte_buffer.hpp"

struct wslay_event_context;

namespace brood::detail {

/// WebSocket's frames, with no I/O. wslay reads them and keeps the protocol's rules; this gathers messages within a
/// limit.
class WebSocketCodec {
 public:
  WebSocketCodec(bool is_client, std::size_t max_message_size);
  WebSocketCodec(const WebSocketCodec&) = delete;
  WebSocketCodec& operator=(const WebSocketCodec&) = delete;
  ~WebSocketCodec();

  /// Takes all of the bytes, which may be cut anywhere. What they call for, such as a pong, is added to `output`.
  void feed(std::string_view bytes);
  void send(std::string_view data, bool is_binary);
  void ping();
  void close(int code, std::string_view reason);

  /// Whether anything more can be understood.
  [[nodiscard]] bool wants_input() const noexcept;

  std::deque<WebSocketMessage> messages;
  /// Of those, with something for each, so that empty ones count too. Their reader keeps it up to date.
  std::size_t unread_size = 0;
  static constexpr std::size_t message_overhead = 64;
  ByteBuffer output;
  /// Set once either side has begun to close.
  std::optional<CloseStatus> close_status;

 private:
  struct Callbacks;

  void queue(std::uint8_t opcode, std::string_view data);
  void write_queued();

  wslay_event_context* context_ = nullptr;
  std::string_view input_;
  std::string partial_;
  std::string close_payload_;
  std::uint64_t close_payload_left_ = 0;
  std::size_t max_message_size_;
  bool is_in_control_frame_ = false;
  bool is_too_large_ = false;
};

}  // namespace brood::detail
