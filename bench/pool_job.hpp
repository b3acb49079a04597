#pragma once

#include <chrono>

/// The job of every pool: it keeps its thread busy for so many microseconds, which may be none, and returns them.
inline long stay_busy(long microseconds) {
  if (microseconds == 0) return 0;
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
  while (std::chrono::steady_clock::now() < end) {
  }
  return microseconds;
}
