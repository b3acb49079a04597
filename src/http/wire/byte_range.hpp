#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace brood::detail {

/// From `start` up to, but not with, `end`. An empty one cannot be satisfied.
struct ByteRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// What a Range header asks of so many bytes. Nothing if it is to be ignored: it is malformed, or asks for several.
std::optional<ByteRange> parse_range(std::string_view header, std::uint64_t size) noexcept;

}  // namespace brood::detail
