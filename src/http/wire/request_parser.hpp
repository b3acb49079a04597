#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <brood/http/request.hpp>

namespace brood::detail {

/// A request that must be refused with this status, after which the connection cannot be trusted.
struct Rejection {
  int status;
  const char* reason;
};

[[nodiscard]] bool equals_ignoring_case(std::string_view left, std::string_view right) noexcept;
/// Empty for a code that has none.
[[nodiscard]] std::string_view reason_phrase(int status) noexcept;

/// A request's line and headers. It holds its own copy, so the bytes that it came from may be reused.
class RequestHead {
 public:
  [[nodiscard]] std::string_view method() const noexcept { return view(method_); }
  [[nodiscard]] std::string_view target() const noexcept { return view(target_); }
  [[nodiscard]] std::string_view path() const noexcept { return view(path_); }
  [[nodiscard]] std::size_t header_count() const noexcept { return fields_.size(); }
  [[nodiscard]] http::Header header(std::size_t index) const noexcept {
    return {view(fields_[index].first), view(fields_[index].second)};
  }

  bool is_http10 = false;
  bool keep_alive = false;
  bool has_body = false;
  bool expects_continue = false;
  bool is_upgrade = false;

 private:
  friend class RequestParser;

  struct Span {
    std::size_t start = 0;
    std::size_t size = 0;
  };

  [[nodiscard]] std::string_view view(Span span) const noexcept { return {text_.data() + span.start, span.size}; }
  Span keep(std::string_view piece);

  std::string text_;
  Span method_;
  Span target_;
  Span path_;
  std::vector<std::pair<Span, Span>> fields_;
};

/// Reads one request after another from bytes that may be cut anywhere. Beast does the syntax; this adds the
/// limits, and the rules of RFC 9112 that keep a request from being read two ways. Each call throws `Rejection`.
class RequestParser {
 public:
  RequestParser(std::size_t max_header_size, std::size_t max_body_size);
  RequestParser(const RequestParser&) = delete;
  RequestParser& operator=(const RequestParser&) = delete;
  ~RequestParser();

  /// Each returns how many bytes it has used. The rest must be offered again, with more after them.
  std::size_t read_head(std::string_view bytes);
  /// Appends to `body`.
  std::size_t read_body(std::string_view bytes, std::string& body);

  /// Whether any of a request has been used.
  [[nodiscard]] bool has_begun() const noexcept { return head_size_ > 0; }
  [[nodiscard]] bool has_head() const noexcept { return has_head_; }
  [[nodiscard]] bool is_done() const noexcept;
  [[nodiscard]] const RequestHead& head() const noexcept { return head_; }

  void next_request();

 private:
  class Syntax;

  void finish_head();

  std::size_t max_header_size_;
  std::size_t max_body_size_;
  std::size_t head_size_ = 0;
  bool has_head_ = false;
  RequestHead head_;
  std::unique_ptr<std::optional<Syntax>> syntax_;
};

}  // namespace brood::detail
