#pragma once

#include <limits>
#include <memory>

#include "http/wire/message_head.hpp"

namespace brood::detail {

/// A message that must be refused, after which its connection cannot be trusted. The status is for a request.
struct Rejection {
  int status;
  const char* reason;
};

/// Empty for a code that has none.
[[nodiscard]] std::string_view reason_phrase(int status) noexcept;

/// Reads one message after another from bytes that may be cut anywhere. Beast does the syntax; this adds the limits,
/// and the rules of RFC 9112 that keep a message from being read two ways. Each call throws `Rejection`.
template <bool IsRequest>
class MessageParser {
 public:
  explicit MessageParser(std::size_t max_head_size,
                         std::uint64_t max_body_size = std::numeric_limits<std::uint64_t>::max());
  MessageParser(const MessageParser&) = delete;
  MessageParser& operator=(const MessageParser&) = delete;
  ~MessageParser();

  /// Each returns how many bytes it has used. The rest must be offered again, with more after them.
  std::size_t read_head(std::string_view bytes);
  /// Appends to `body`. Without one, it only finds where the message ends.
  std::size_t read_body(std::string_view bytes, std::string* body = nullptr);

  /// Whether any of a message has been used, apart from empty lines before it.
  [[nodiscard]] bool has_begun() const noexcept { return head_size_ > 0; }
  [[nodiscard]] bool has_head() const noexcept { return has_head_; }
  /// Never so for a response that ends with its connection.
  [[nodiscard]] bool is_done() const noexcept;
  /// Until `has_head`, it has the headers that have come so far.
  [[nodiscard]] const MessageHead& head() const noexcept { return head_; }

  /// A response to HEAD has no body, whatever its headers say.
  void next_message(bool answers_head = false);

 private:
  friend class RequestParser;
  class Syntax;

  /// What the headers have shown as they passed.
  struct Tally {
    int hosts = 0;
    int transfer_encodings = 0;
    bool has_bad_host = false;
    bool has_other_coding = false;
    bool has_length = false;
    bool has_other_expectation = false;
  };

  void finish_head();

  std::size_t max_head_size_;
  std::uint64_t max_body_size_;
  std::size_t head_size_ = 0;
  bool has_head_ = false;
  MessageHead head_;
  Tally tally_;
  std::unique_ptr<std::optional<Syntax>> syntax_;
};

using ResponseParser = MessageParser<false>;

}  // namespace brood::detail
