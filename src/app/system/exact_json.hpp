#pragma once

#include <filesystem>

#include <brood/base/env.hpp>
#include <brood/value/convert.hpp>

// Arguments, paths and variables are bytes, and JSON holds only Unicode.

namespace brood::app {

/// In every string of the value, "%" and each byte past ASCII become "%XX".
Value escape_bytes(const Value& value);
Value unescape_bytes(const Value& value);

}  // namespace brood::app

namespace brood {

template <>
struct Convert<std::filesystem::path> {
  static Value to_value(const std::filesystem::path& path) { return path.native(); }
  static std::filesystem::path from_value(const Value& value) { return value.get<std::string>(); }
};

/// "NAME=value" for each, in their order.
template <>
struct Convert<Env> {
  static Value to_value(const Env& env) { return env.entries(); }
  static Env from_value(const Value& value);
};

}  // namespace brood
