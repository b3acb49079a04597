#include "http/wire/message_head.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace brood::detail {

bool equals_ignoring_case(std::string_view left, std::string_view right) noexcept {
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter | 0x20 : +letter; };
  return std::ranges::equal(left, right, {}, lower, lower);
}

bool is_token(std::string_view text) noexcept {
  return !text.empty() && std::ranges::all_of(text, [](char letter) {
    const bool alphanumeric = (letter >= '0' && letter <= '9') || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
    return alphanumeric || std::string_view("-!#$%&'*+.^_`|~").find(letter) != std::string_view::npos;
  });
}

bool is_field_value(std::string_view text) noexcept {
  return std::ranges::none_of(text, [](unsigned char byte) { return (byte < 0x20 && byte != '\t') || byte == 0x7F; });
}

bool has_token(std::string_view list, std::string_view token) noexcept {
  for (std::size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    if (equals_ignoring_case(trim(list.substr(start, end - start)), token)) return true;
  }
  return false;
}

std::optional<std::string_view> MessageHead::find(std::string_view name) const noexcept {
  for (const auto& [key, value] : fields_) {
    if (equals_ignoring_case(view(key), name)) return view(value);
  }
  return std::nullopt;
}

std::string_view MessageHead::cookie(std::string_view name) const noexcept {
  const bool is_request = status == 0;
  for (const auto& [key, value] : fields_) {
    if (!equals_ignoring_case(view(key), is_request ? "Cookie" : "Set-Cookie")) continue;
    for (auto pairs = view(value); !pairs.empty();) {
      const auto pair = pairs.substr(0, pairs.find(';'));
      const auto equals = pair.find('=');
      if (equals != std::string_view::npos && trim(pair.substr(0, equals)) == name)
        return trim(pair.substr(equals + 1));
      // In a response, the rest are the cookie's attributes.
      pairs.remove_prefix(is_request ? std::min(pair.size() + 1, pairs.size()) : pairs.size());
    }
  }
  return {};
}

std::string MessageHead::first_line() const {
  const std::string_view version = is_http10 ? "HTTP/1.0" : "HTTP/1.1";
  if (status == 0) return fmt::format("{} {} {}\r\n", method(), target(), version);
  return fmt::format("{} {} {}\r\n", version, status, view(reason_));
}

// All of the list goes on one line, since many servers read only the first.
std::string MessageHead::with_added(std::string_view name, std::string_view value) const {
  auto text = first_line();
  std::string list;
  for (const auto& [key, own] : fields_) {
    if (!equals_ignoring_case(view(key), name)) {
      text.append(view(key)).append(": ").append(view(own)).append("\r\n");
    } else if (own.size > 0) {
      list.append(view(own)).append(", ");
    }
  }
  return text.append(name).append(": ").append(list).append(value).append("\r\n\r\n");
}

std::string MessageHead::with_close() const {
  auto text = first_line();
  for (const auto& [key, value] : fields_) {
    if (!equals_ignoring_case(view(key), "Connection") && !equals_ignoring_case(view(key), "Keep-Alive"))
      text.append(view(key)).append(": ").append(view(value)).append("\r\n");
  }
  return text.append("Connection: close\r\n\r\n");
}

}  // namespace brood::detail
