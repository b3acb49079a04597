#include "app/config/yaml.hpp"

#include <yaml-cpp/yaml.h>

#include <charconv>

#include <brood/base/error.hpp>

namespace brood::app {
namespace {

std::optional<double> yaml_number(std::string_view text) {
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  for (const auto& [prefix, base] : {std::pair("0x", 16), {"0o", 8}, {"0b", 2}}) {
    if (!text.starts_with(prefix)) continue;
    std::uint64_t whole = 0;
    const auto [end, error] = std::from_chars(text.begin() + 2, text.end(), whole, base);
    if (error == std::errc() && end == text.end()) return sign * static_cast<double>(whole);
  }
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (text.find_first_of("0123456789.") != 0 || error != std::errc() || end != text.end()) return std::nullopt;
  return sign * number;
}

Value yaml_scalar(const YAML::Node& node) {
  const auto& text = node.Scalar();
  if (node.Tag() == "!" || node.Tag().ends_with(":str")) return text;
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  if (const auto number = yaml_number(text)) return *number;
  return text;
}

/// Aliases can make a short text endless, or vast.
class YamlConverter {
 public:
  Value convert(const YAML::Node& node, int depth = 0) {
    if (depth > 64 || ++count_ > 100'000) throw YAML::Exception(node.Mark(), "it is too deep or too large");
    if (node.IsScalar()) return yaml_scalar(node);
    if (node.IsMap()) return convert_map(node, depth);
    if (!node.IsSequence()) return nullptr;
    Array items;
    for (const auto& item : node) items.push_back(convert(item, depth + 1));
    return items;
  }

 private:
  static void add_missing(Object& members, const Value& merged) {
    if (merged.is<Array>()) {
      for (const auto& each : merged.get<Array>()) add_missing(members, each);
    }
    if (!merged.is<Object>()) return;
    for (const auto& [key, value] : merged.get<Object>()) {
      if (members.find(key) == nullptr) members[key] = value;
    }
  }

  Object convert_map(const YAML::Node& node, int depth) {
    Object members;
    for (const auto& member : node) {
      auto value = convert(member.second, depth + 1);
      if (member.first.Scalar() == "<<") {
        add_missing(members, value);
      } else {
        members[member.first.Scalar()] = std::move(value);
      }
    }
    return members;
  }

  int count_ = 0;
};

}  // namespace

Value parse_yaml(const std::string& text, std::string_view file) {
  try {
    return YamlConverter().convert(YAML::Load(text));
  } catch (const YAML::Exception& error) {
    throw Error(std::errc::invalid_argument, "cannot read", file,
                "line " + std::to_string(error.mark.line + 1) + ": " + error.msg);
  }
}

}  // namespace brood::app
