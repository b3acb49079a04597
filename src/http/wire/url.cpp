#include "http/wire/url.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "http/wire/message_head.hpp"

namespace brood::detail {
namespace {

/// Says whether every escape was whole.
bool append_decoded(std::string_view raw, char for_plus, std::string& text) {
  bool whole = true;
  for (std::size_t index = 0; index < raw.size(); ++index) {
    unsigned char byte = 0;
    const char* digits = raw.data() + index + 1;
    if (raw[index] == '%' && index + 2 < raw.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      text += static_cast<char>(byte);
      index += 2;
    } else {
      whole = whole && raw[index] != '%';
      text += raw[index] == '+' ? for_plus : raw[index];
    }
  }
  return whole;
}

}  // namespace

std::optional<std::string_view> path_of_target(std::string_view target) noexcept {
  if (!target.starts_with('/') && target != "*") {
    const auto scheme = target.substr(0, target.find("://"));
    if (scheme.size() == target.size() ||
        !(equals_ignoring_case(scheme, "http") || equals_ignoring_case(scheme, "https")))
      return std::nullopt;
    target.remove_prefix(std::min(target.find_first_of("/?", scheme.size() + 3), target.size()));
  }
  return target.substr(0, target.find('?'));
}

bool is_authority(std::string_view text) noexcept {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const bool is_ipv6 = text.starts_with('[');
  const auto end = is_ipv6 ? text.find(']') : std::min(text.find(':'), text.size());
  if (end == std::string_view::npos) return false;
  const auto host = is_ipv6 ? text.substr(1, end - 1) : text.substr(0, end);
  const auto port = text.substr(is_ipv6 ? end + 1 : end);
  const auto is_of_host = [&](char letter) {
    return is_digit(letter) || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') ||
           std::string_view(".-_:~%!$&'()*+,;=").find(letter) != std::string_view::npos;
  };
  return std::ranges::all_of(host, is_of_host) &&
         (port.empty() || (port[0] == ':' && std::ranges::all_of(port.substr(1), is_digit)));
}

std::optional<std::string> decode_path(std::string_view raw) {
  std::string path;
  if (!append_decoded(raw, '+', path) || path.find('\0') != std::string::npos) return std::nullopt;
  if (!raw.starts_with('/')) return path;
  path.clear();
  for (const auto& segment : segments_of(raw)) {
    const auto holds = [&](const char* part) { return segment.find(part) != std::string::npos; };
    const bool is_ambiguous = holds("/") || holds("%2F") || holds("%25");
    path.append("/").append(is_ambiguous ? replace_all(replace_all(segment, "%", "%25"), "/", "%2F") : segment);
  }
  return path;
}

std::vector<std::string> segments_of(std::string_view raw_path) {
  std::vector<std::string> segments;
  for (std::size_t start = 1, end = 0; start <= std::max<std::size_t>(raw_path.size(), 1); start = end + 1) {
    end = std::max(std::min(raw_path.find('/', start), raw_path.size()), start);
    append_decoded(raw_path.substr(std::min(start, raw_path.size()), end - start), '+', segments.emplace_back());
  }
  return segments;
}

std::vector<std::pair<std::string, std::string>> parse_query(std::string_view target) {
  std::vector<std::pair<std::string, std::string>> parameters;
  for (auto start = target.find('?'); start != std::string_view::npos; start = target.find('&', start + 1)) {
    auto pair = target.substr(start + 1);
    pair = pair.substr(0, pair.find('&'));
    if (pair.empty()) continue;
    const auto equals = std::min(pair.find('='), pair.size());
    auto& [name, value] = parameters.emplace_back();
    append_decoded(pair.substr(0, equals), ' ', name);
    append_decoded(pair.substr(std::min(equals + 1, pair.size())), ' ', value);
  }
  return parameters;
}

}  // namespace brood::detail
