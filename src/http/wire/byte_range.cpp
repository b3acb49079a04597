#include "http/wire/byte_range.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

#include "http/wire/message_head.hpp"

namespace brood::detail {
namespace {

std::optional<std::uint64_t> position_in(std::string_view digits) noexcept {
  auto number = std::numeric_limits<std::uint64_t>::max();  // One that is too large stays as this.
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return end == digits.end() && error != std::errc::invalid_argument ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<ByteRange> parse_range(std::string_view header, std::uint64_t size) noexcept {
  constexpr std::string_view unit = "bytes=";
  const auto dash = header.find('-');
  if (!equals_ignoring_case(header.substr(0, unit.size()), unit) || dash == std::string_view::npos) return std::nullopt;
  const auto first = position_in(header.substr(unit.size(), dash - unit.size()));
  const auto last = position_in(header.substr(dash + 1));
  if (dash == unit.size() && last) return ByteRange{size - std::min(*last, size), size};
  if (!first || (last ? *last < *first : dash + 1 < header.size())) return std::nullopt;
  if (*first >= size) return ByteRange{};
  return ByteRange{*first, std::min(last.value_or(size), size - 1) + 1};
}

}  // namespace brood::detail
