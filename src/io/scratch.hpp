#pragma once

#include <array>
#include <memory>
#include <span>

namespace brood::detail {

/// This thread's read buffer, so that a waiting reader holds none. Good only until the caller suspends or
/// calls user code.
inline std::span<char> scratch() {
  thread_local const auto buffer = std::make_unique_for_overwrite<std::array<char, std::size_t{256} << 10>>();
  return *buffer;
}

}  // namespace brood::detail
