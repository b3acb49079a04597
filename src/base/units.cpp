#include "base/units.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <charconv>
#include <cmath>

#include <brood/base/error.hpp>

namespace brood::detail {
namespace {

struct Unit {
  const char* name;
  double factor;
};

std::int64_t parse_quantity(std::string_view text, std::initializer_list<Unit> units, std::string_view form) {
  double number = -1;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const std::string suffix(end, text.end());
  for (const auto& [name, factor] : units) {
    const bool matches = strcasecmp(suffix.c_str(), name) == 0 || (suffix.empty() && number == 0);
    if (error == std::errc() && matches && number >= 0 && number * factor < 0x1p61)
      return std::llround(number * factor);
  }
  throw Error(std::errc::invalid_argument, "cannot read", fmt::format("'{}'", text), form);
}

}  // namespace

std::chrono::nanoseconds parse_duration(std::string_view text) {
  return std::chrono::nanoseconds(
      parse_quantity(text, {{"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}}, "write a duration like 300ms or 5s"));
}

unsigned parse_count(std::string_view text, unsigned least, unsigned most) {
  unsigned count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error == std::errc() && end == text.end() && count >= least && count <= most) return count;
  throw Error(std::errc::invalid_argument, "cannot read", fmt::format("'{}'", text),
              fmt::format("write a whole number from {} to {}", least, most));
}

std::uint64_t parse_size(std::string_view text) {
  return static_cast<std::uint64_t>(parse_quantity(
      text,
      {{"", 1}, {"B", 1}, {"K", 0x1p10}, {"KB", 0x1p10}, {"M", 0x1p20}, {"MB", 0x1p20}, {"G", 0x1p30}, {"GB", 0x1p30}},
      "write a size like 200M"));
}

}  // namespace brood::detail
