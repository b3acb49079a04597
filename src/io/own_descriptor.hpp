#pragma once

#include <string_view>

namespace brood::detail {

/// Whether the path stands for a descriptor that is open already, whose file must not be replaced or renamed.
inline bool names_a_descriptor(std::string_view path) noexcept {
  return path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
}

}  // namespace brood::detail
