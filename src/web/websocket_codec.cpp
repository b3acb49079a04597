#include "web/websocket_codec.hpp"

#include <openssl/rand.h>
#include <wslay/wslay.h>

#include "base/wtf8.hpp"

namespace brood::detail {
namespace {

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) noexcept {
  return {reinterpret_cast<const char*>(bytes), size};
}

const std::uint8_t* bytes_of(std::string_view text) noexcept {
  return reinterpret_cast<const std::uint8_t*>(text.data());
}

}  // namespace

// Only a shortage of memory can throw in these, and then nothing could be kept in order.
struct WebSocketCodec::Callbacks {
  using Context = wslay_event_context_ptr;

  static WebSocketCodec& self(void* data) noexcept { return *static_cast<WebSocketCodec*>(data); }

  static ssize_t read(Context context, std::uint8_t* room, std::size_t size, int /*flags*/, void* data) noexcept {
    auto& input = self(data).input_;
    const auto count = input.copy(reinterpret_cast<char*>(room), size);
    input.remove_prefix(count);
    if (count == 0) wslay_event_set_error(context, WSLAY_ERR_WOULDBLOCK);
    return count > 0 ? static_cast<ssize_t>(count) : -1;
  }

  static ssize_t write(Context /*context*/, const std::uint8_t* bytes, std::size_t size, int /*flags*/,
                       void* data) noexcept {
    self(data).output.append(text_of(bytes, size));
    return static_cast<ssize_t>(size);
  }

  static int make_mask(Context /*context*/, std::uint8_t* mask, std::size_t size, void* /*data*/) noexcept {
    // Each call for random bytes costs more than a small frame does.
    thread_local std::array<std::uint8_t, 1024> random;
    thread_local std::size_t left = 0;
    if (left < size && RAND_bytes(random.data(), random.size()) != 1) return -1;
    left = (left < size ? random.size() : left) - size;
    std::copy_n(random.begin() + left, size, mask);
    return 0;
  }

  static void begin_frame(Context context, const wslay_event_on_frame_recv_start_arg* frame, void* data) noexcept {
    auto& codec = self(data);
    codec.close_payload_left_ = frame->opcode == WSLAY_CONNECTION_CLOSE ? frame->payload_length : 0;
    codec.is_in_control_frame_ = wslay_is_ctrl_frame(frame->opcode) != 0;
    if (codec.is_in_control_frame_ || frame->payload_length <= codec.max_message_size_ - codec.partial_.size()) return;
    codec.is_too_large_ = true;
    wslay_event_queue_close(context, WSLAY_CODE_MESSAGE_TOO_BIG, nullptr, 0);
    wslay_event_shutdown_read(context);
  }

  /// wslay is older than 1012 to 1014, and would answer them as errors.
  static void accept_newer_close_code(Context context, WebSocketCodec& codec) noexcept {
    const auto& payload = codec.close_payload_;
    const int code = payload.size() < 2 ? 0 : bytes_of(payload)[0] * 256 + bytes_of(payload)[1];
    if (code < 1012 || code > 1014 || codec.close_status || !is_utf8(std::string_view(payload).substr(2))) return;
    codec.close_status = {code, payload.substr(2)};
    wslay_event_queue_close(context, static_cast<std::uint16_t>(code), nullptr, 0);
  }

  static void add_piece(Context context, const wslay_event_on_frame_recv_chunk_arg* piece, void* data) noexcept {
    auto& codec = self(data);
    if (codec.close_payload_left_ > 0) {
      codec.close_payload_.append(text_of(piece->data, piece->data_length));
      codec.close_payload_left_ -= piece->data_length;
      if (codec.close_payload_left_ == 0) accept_newer_close_code(context, codec);
    }
    if (!codec.is_in_control_frame_ && !codec.is_too_large_)
      codec.partial_.append(text_of(piece->data, piece->data_length));
  }

  static void end_message(Context /*context*/, const wslay_event_on_msg_recv_arg* message, void* data) noexcept {
    auto& codec = self(data);
    if (message->opcode == WSLAY_CONNECTION_CLOSE && !codec.close_status) {
      const auto payload = text_of(message->msg, message->msg_length);
      codec.close_status = {message->status_code != 0 ? message->status_code : int{WSLAY_CODE_NO_STATUS_RCVD},
                            std::string(payload.substr(std::min<std::size_t>(payload.size(), 2)))};
    }
    if (wslay_is_ctrl_frame(message->opcode) != 0 || codec.is_too_large_) return;
    codec.unread_size += codec.partial_.size() + message_overhead;
    codec.messages.push_back({std::exchange(codec.partial_, {}), message->opcode == WSLAY_BINARY_FRAME});
  }
};

WebSocketCodec::WebSocketCodec(bool is_client, std::size_t max_message_size) : max_message_size_(max_message_size) {
  static constexpr wslay_event_callbacks callbacks{Callbacks::read,        Callbacks::write,     Callbacks::make_mask,
                                                   Callbacks::begin_frame, Callbacks::add_piece, nullptr,
                                                   Callbacks::end_message};
  const auto initialize = is_client ? wslay_event_context_client_init : wslay_event_context_server_init;
  if (initialize(&context_, &callbacks, this) != 0) throw std::bad_alloc();
  // wslay's own gathering would allocate for each fragment, however small.
  wslay_event_config_set_no_buffering(context_, 1);
}

WebSocketCodec::~WebSocketCodec() { wslay_event_context_free(context_); }

void WebSocketCodec::feed(std::string_view bytes) {
  input_ = bytes;
  if (wslay_event_recv(context_) != 0) wslay_event_shutdown_read(context_);
  write_queued();
  if (!close_status && !wants_input()) close_status = {wslay_event_get_status_code_sent(context_), {}};
}

void WebSocketCodec::send(std::string_view data, bool is_binary) {
  queue(is_binary ? WSLAY_BINARY_FRAME : WSLAY_TEXT_FRAME, data);
}

void WebSocketCodec::ping() { queue(WSLAY_PING, {}); }

void WebSocketCodec::queue(std::uint8_t opcode, std::string_view data) {
  const wslay_event_msg message{opcode, bytes_of(data), data.size()};
  if (wslay_event_queue_msg(context_, &message) == WSLAY_ERR_NOMEM) throw std::bad_alloc();
  write_queued();
}

void WebSocketCodec::close(int code, std::string_view reason) {
  if (close_status) return;
  close_status = {code, std::string(reason)};
  wslay_event_queue_close(context_, static_cast<std::uint16_t>(code), bytes_of(reason), reason.size());
  write_queued();
}

void WebSocketCodec::write_queued() {
  if (wslay_event_want_write(context_) != 0 && wslay_event_send(context_) != 0) wslay_event_shutdown_read(context_);
}

bool WebSocketCodec::wants_input() const noexcept { return wslay_event_want_read(context_) != 0; }

}  // namespace brood::detail
