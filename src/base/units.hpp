#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace brood::detail {

/// "300ms", "5s", "1.5m", "2h", or "0". Anything else is an `Error` that shows the form.
std::chrono::nanoseconds parse_duration(std::string_view text);

/// "200M", "1.5G", "64KB" or plain bytes, in powers of 1024.
std::uint64_t parse_size(std::string_view text);

/// A whole number within the bounds.
unsigned parse_count(std::string_view text, unsigned least = 0, unsigned most = 1'000'000'000);

}  // namespace brood::detail
