#pragma once

#include <chrono>

namespace brood::detail {

inline double in_seconds(std::chrono::nanoseconds time) noexcept { return std::chrono::duration<double>(time).count(); }

}  // namespace brood::detail
