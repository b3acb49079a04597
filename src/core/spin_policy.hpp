#pragma once

#include <algorithm>
#include <chrono>

#include "base/cpu_hints.hpp"

namespace brood::detail {

/// Spins before a sleep only while spinning has been paying off, so that an idle program, or one that shares a
/// core with its peer, pays next to nothing.
class SpinPolicy {
 public:
  /// Whether `ready` came true in time.
  template <class Ready>
  bool spin(const Ready& ready) noexcept {
    if (waits_without_spinning_ > 0) {
      --waits_without_spinning_;
      return false;
    }
    const auto end = std::chrono::steady_clock::now() + longest_spin;
    do {
      relax();
      if (ready()) {
        penalty_ /= 2;
        return true;
      }
    } while (std::chrono::steady_clock::now() < end);
    waits_without_spinning_ = penalty_;
    penalty_ = std::min(penalty_ * 4 + 1, highest_penalty);
    return false;
  }

 private:
  /// Longer than a sleeping peer takes to wake and answer, or two peers would never catch each other awake.
  static constexpr auto longest_spin = std::chrono::microseconds(20);
  /// After failures, one wait in this many still spins, to notice when that would pay again.
  static constexpr unsigned highest_penalty = 1024;

  unsigned waits_without_spinning_ = 0;
  unsigned penalty_ = 0;
};

}  // namespace brood::detail
