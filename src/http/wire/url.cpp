#include "http/wire/url.hpp"

#include <algorithm>
#include <charconv>

#include "http/wire/request_parser.hpp"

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

std::optional<std::string> decode_path(std::string_view raw) {
  std::string path;
  if (!append_decoded(raw, '+', path) || path.find('\0') != std::string::npos) return std::nullopt;
  return path;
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
