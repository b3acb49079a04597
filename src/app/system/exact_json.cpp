#include "app/system/exact_json.hpp"

#include <fmt/core.h>

#include <charconv>

namespace brood::app {
namespace {

std::string percent_encoded(std::string_view bytes) {
  std::string text;
  for (const char letter : bytes) {
    const auto byte = static_cast<unsigned char>(letter);
    text += letter == '%' || byte >= 0x80 ? fmt::format("%{:02X}", byte) : std::string(1, letter);
  }
  return text;
}

std::string percent_decoded(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    auto byte = static_cast<unsigned char>(text.front());
    const bool is_escape = byte == '%' && text.size() >= 3;
    if (is_escape) std::from_chars(text.begin() + 1, text.begin() + 3, byte, 16);
    bytes += static_cast<char>(byte);
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return bytes;
}

Value with_strings_changed(const Value& value, std::string (*change)(std::string_view)) {
  if (value.is<std::string>()) return change(value.get<std::string>());
  if (value.is<Array>()) {
    Array elements;
    for (const auto& element : value.get<Array>()) elements.push_back(with_strings_changed(element, change));
    return elements;
  }
  if (!value.is<Object>()) return value;
  Object members;
  for (const auto& [key, member] : value.get<Object>()) members[key] = with_strings_changed(member, change);
  return members;
}

}  // namespace

Value escape_bytes(const Value& value) { return with_strings_changed(value, percent_encoded); }

Value unescape_bytes(const Value& value) { return with_strings_changed(value, percent_decoded); }

}  // namespace brood::app

namespace brood {

Env Convert<Env>::from_value(const Value& value) {
  Env env;
  for (const auto& entry : value.as<std::vector<std::string>>()) {
    const auto equals = entry.find('=');
    if (equals != std::string::npos && equals > 0) env.set(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return env;
}

}  // namespace brood
