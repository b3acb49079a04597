#pragma once

#include <chrono>
#include <cstdio>

/// Counts work for a second, after half a second of warm-up. peers/meter.js does the same, so that every contender is
/// treated alike.
class Meter {
 public:
  /// One piece of work has been done.
  void count() noexcept {
    if (++count_ < next_look_ || is_over_) return;
    // Reading the clock takes as long as the smallest pieces do.
    next_look_ = count_ + 1 + (count_ / 64);
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - began_;
    if (spent.count() < (is_warm_ ? seconds : warm_up_seconds)) return;
    if (is_warm_) {
      rate_ = static_cast<double>(count_) / spent.count();
      is_over_ = true;
      return;
    }
    is_warm_ = true;
    began_ = std::chrono::steady_clock::now();
    count_ = next_look_ = 0;
  }

  [[nodiscard]] bool is_running() const noexcept { return !is_over_; }

  void print_rate() const {
    (void)std::printf("%f\n", rate_);
    (void)std::fflush(stdout);
  }

 private:
  static constexpr double warm_up_seconds = 0.5;
  static constexpr double seconds = 1;

  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  long count_ = 0;
  long next_look_ = 0;
  bool is_warm_ = false;
  bool is_over_ = false;
  double rate_ = 0;
};
