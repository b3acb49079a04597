#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <brood/http/request.hpp>

namespace brood::detail {

[[nodiscard]] bool equals_ignoring_case(std::string_view left, std::string_view right) noexcept;
/// What a method or a header's name may be, and what a header's value may be.
[[nodiscard]] bool is_token(std::string_view text) noexcept;
[[nodiscard]] bool is_field_value(std::string_view text) noexcept;
/// Whether a header's list, such as "keep-alive, Upgrade", has it.
[[nodiscard]] bool has_token(std::string_view list, std::string_view token) noexcept;

/// The first line and the headers of a request or a response. It holds its own copy, so the bytes that it came from may
/// be reused.
class MessageHead {
 public:
  /// Of a request. Only a `RequestParser` finds the path.
  [[nodiscard]] std::string_view method() const noexcept { return view(method_); }
  [[nodiscard]] std::string_view target() const noexcept { return view(target_); }
  [[nodiscard]] std::string_view path() const noexcept { return view(path_); }

  [[nodiscard]] std::size_t header_count() const noexcept { return fields_.size(); }
  [[nodiscard]] http::Header header(std::size_t index) const noexcept {
    return {view(fields_[index].first), view(fields_[index].second)};
  }
  /// The first header of that name.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const noexcept;
  /// From a request's `Cookie`, or a response's `Set-Cookie`. Empty if it has none of that name.
  [[nodiscard]] std::string_view cookie(std::string_view name) const noexcept;

  /// The head as bytes again, with `value` added to the end of the list in the header `name`.
  [[nodiscard]] std::string with_added(std::string_view name, std::string_view value) const;
  /// The same, changed to say that the connection ends after this message.
  [[nodiscard]] std::string with_close() const;

  /// Zero for a request.
  int status = 0;
  bool is_http10 = false;
  bool keep_alive = false;
  bool has_body = false;
  bool expects_continue = false;
  bool is_upgrade = false;

 private:
  template <bool>
  friend class MessageParser;
  friend class RequestParser;

  struct Span {
    std::size_t start = 0;
    std::size_t size = 0;
  };

  [[nodiscard]] std::string_view view(Span span) const noexcept { return {text_.data() + span.start, span.size}; }
  Span keep(std::string_view piece) {
    const Span span{text_.size(), piece.size()};
    text_.append(piece);
    return span;
  }
  [[nodiscard]] std::string first_line() const;

  std::string text_;
  Span method_;
  Span target_;
  Span path_;
  Span reason_;
  std::vector<std::pair<Span, Span>> fields_;
};

}  // namespace brood::detail
