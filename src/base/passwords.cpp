#include "base/passwords.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace brood::detail {
namespace {

constexpr std::string_view password_mask = "***";
constexpr std::string_view scheme_end = "://";
constexpr std::array redis_schemes{"redis", "rediss", "valkey", "valkeys", "+sentinel"};

std::string in_ascii_lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

bool is_host_and_port(std::string_view text) {
  const auto colon = text.find(':', text.starts_with('[') ? text.find(']') : 0);
  if (colon == std::string_view::npos) return true;
  return colon > 0 && colon + 1 < text.size() &&
         text.find_first_not_of("0123456789", colon + 1) == std::string_view::npos;
}

/// How much of `rest` is a user and password, given the text before and after a `://`. People do not escape them, so
/// they may hold a slash, a space or an @.
std::size_t credentials_size(std::string_view before, std::string_view rest) {
  rest = rest.substr(0, rest.find('\n'));
  const auto at = rest.find('@');
  if (at == std::string_view::npos) return 0;
  // An @ after the host is common, as in file:///app/node_modules/@scope, but Redis has no paths.
  const auto host_end = rest.find_first_of("/?# \t");
  const bool is_redis = std::ranges::any_of(redis_schemes, [&](auto scheme) { return before.ends_with(scheme); });
  const bool may_have_path = !is_redis || rest.find(scheme_end) < at;
  if (may_have_path && host_end < at && is_host_and_port(rest.substr(0, host_end))) return 0;
  return rest.rfind('@', rest.find(scheme_end, at));
}

std::string without_credentials(std::string text) {
  auto lower = in_ascii_lower_case(text);
  for (auto at = lower.find(scheme_end); at != std::string::npos; at = lower.find(scheme_end, at + 1)) {
    const std::string_view view = lower;
    const auto start = at + scheme_end.size();
    const auto size = credentials_size(view.substr(0, at), view.substr(start));
    if (size == 0) continue;
    for (auto* each : {&text, &lower}) each->replace(start, size, password_mask);
  }
  return text;
}

std::string without_query_passwords(std::string text) {
  auto lower = in_ascii_lower_case(text);
  for (const std::string_view key : {"?password=", "&password=", "?sentinel_password=", "&sentinel_password="}) {
    for (auto at = lower.find(key); at != std::string::npos; at = lower.find(key, at + 1)) {
      const auto start = at + key.size();
      const auto size = lower.find_first_of("& \t\n", start) - start;
      for (auto* each : {&text, &lower}) each->replace(start, size, password_mask);
    }
  }
  return text;
}

}  // namespace

std::string without_password(std::string text) { return without_query_passwords(without_credentials(std::move(text))); }

std::string without_passwords_of(const std::vector<std::string>& words, std::string message) {
  for (const auto& word : words) {
    const auto at = word.rfind('@');
    const auto start = word.find_first_not_of(":/", std::min(word.find(':'), word.find("//")));
    if (at == std::string::npos || start >= at) continue;
    message = replace_all(message, word.substr(start, at + 1 - start), std::string(password_mask) + '@');
  }
  return without_password(std::move(message));
}

}  // namespace brood::detail
