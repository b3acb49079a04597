#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace brood::detail {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

constexpr std::string_view without_byte_order_mark(std::string_view text) noexcept {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

/// Without spaces and tabs at either end.
constexpr std::string_view trim(std::string_view text) noexcept {
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  return text;
}

inline std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

/// "1 worker", "2 workers".
template <class Number>
std::string count_of(Number count, std::string_view noun) {
  return std::to_string(static_cast<long long>(count)).append(" ").append(noun).append(count == 1 ? "" : "s");
}

/// Those that are not empty, with semicolons between them.
inline std::string join_clauses(std::initializer_list<std::string_view> clauses) {
  std::string text;
  for (const auto clause : clauses) text.append(text.empty() || clause.empty() ? "" : "; ").append(clause);
  return text;
}

/// Keeps whole lines from the end: between `size` and twice as many bytes, so that trimming is rare.
inline void keep_tail(std::string& tail, std::string_view lines, std::size_t size) {
  if (tail.size() + lines.size() <= 2 * size) {
    tail += lines;
    return;
  }
  const auto from_lines = std::min(lines.size(), size);
  tail.erase(0, tail.size() - (size - from_lines));
  tail += lines.substr(lines.size() - from_lines);
  if (const auto end = tail.find('\n'); end + 1 < tail.size()) tail.erase(0, end + 1);
}

/// For a text that ends with a line's end.
constexpr std::string_view last_lines(std::string_view text, std::size_t count) noexcept {
  auto start = text.size();
  for (; count > 0 && start > 0; --count) start = start < 2 ? 0 : text.rfind('\n', start - 2) + 1;
  return text.substr(start);
}

inline std::size_t count_lines(std::string_view text) noexcept {
  return static_cast<std::size_t>(std::ranges::count(text, '\n'));
}

}  // namespace brood::detail
