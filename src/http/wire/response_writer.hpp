#pragma once

#include <optional>

#include "base/byte_buffer.hpp"
#include "http/wire/message_parser.hpp"

namespace brood::detail {

/// Turns one response after another into bytes, and decides how each is framed.
class ResponseWriter {
 public:
  explicit ResponseWriter(ByteBuffer& out) noexcept : out_(&out) {}

  void start(const MessageHead& request) noexcept;
  /// Forgets the status and the headers, before any of it has been written.
  void start_over() noexcept;

  void set_status(int code);
  void add_header(std::string_view name, std::string_view value, bool replacing);
  /// Has the head say `Connection: close`, unless it is already written.
  void close_afterwards() noexcept { keep_alive_ = keep_alive_ && has_head_; }

  /// Writes what goes before a piece of the body, and says whether the piece itself is to be sent.
  bool before_piece(std::size_t size, bool is_last);
  void after_piece(std::size_t size, bool is_last);
  void write_upgrade(std::string_view protocol);

  [[nodiscard]] int status() const noexcept { return status_; }
  [[nodiscard]] bool is_event_stream() const noexcept {
    return headers_.find(": text/event-stream") != std::string::npos;
  }
  [[nodiscard]] bool has_head() const noexcept { return has_head_; }
  [[nodiscard]] bool sends_body() const noexcept { return status_allows_body() && !is_head_request_; }
  [[nodiscard]] bool has_ended() const noexcept { return has_ended_; }
  /// Whether the client was told that the connection stays open, and can tell where the response ends.
  [[nodiscard]] bool keeps_alive() const noexcept { return keep_alive_; }

 private:
  void require_no_head() const;
  void remove_header(std::string_view name);
  void write_head(std::optional<std::size_t> whole_size);
  void write_number(std::size_t number, int base);
  [[nodiscard]] bool status_allows_body() const noexcept { return status_ != 204 && status_ != 304; }

  ByteBuffer* out_;
  /// Each as its line.
  std::string headers_;
  /// What is left of a declared Content-Length.
  std::optional<std::size_t> length_;
  int status_ = 200;
  bool is_http10_ = false;
  bool is_head_request_ = false;
  bool keep_alive_ = false;
  bool has_own_date_ = false;
  bool chunked_ = false;
  bool has_head_ = false;
  bool has_ended_ = false;
};

}  // namespace brood::detail
