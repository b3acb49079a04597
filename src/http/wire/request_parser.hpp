#pragma once

#include "http/wire/message_parser.hpp"

namespace brood::detail {

/// Reads requests for Brood's own server. It also refuses those that are well framed but cannot be served, and finds
/// each one's path. See `MessageParser` for the calls.
class RequestParser {
 public:
  RequestParser(std::size_t max_header_size, std::size_t max_body_size) : parser_(max_header_size, max_body_size) {}

  std::size_t read_head(std::string_view bytes);
  std::size_t read_body(std::string_view bytes, std::string& body) { return parser_.read_body(bytes, &body); }

  [[nodiscard]] bool has_begun() const noexcept { return parser_.has_begun(); }
  [[nodiscard]] bool has_head() const noexcept { return parser_.has_head(); }
  [[nodiscard]] bool is_done() const noexcept { return parser_.is_done(); }
  [[nodiscard]] const MessageHead& head() const noexcept { return parser_.head(); }

  void next_request() { parser_.next_message(); }

 private:
  void find_path();

  MessageParser<true> parser_;
};

}  // namespace brood::detail
