#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <vector>

namespace brood::detail {

/// Counts times in buckets, as Prometheus does. node/preload/traffic.cjs has the same bounds and layout.
class LatencyHistogram {
 public:
  /// The upper ones, in seconds. A last bucket takes the rest.
  static constexpr std::array bounds{0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1,
                                     0.2,    0.5,   1.0,   2.0,   5.0,  10.0, 30.0};

  LatencyHistogram() = default;
  /// From `to_numbers`.
  explicit LatencyHistogram(std::span<const double> numbers) noexcept {
    if (numbers.size() == numbers_.size()) std::ranges::copy(numbers, numbers_.begin());
  }

  void add(double seconds) noexcept {
    ++numbers_[static_cast<std::size_t>(std::ranges::lower_bound(bounds, seconds) - bounds.begin())];
    numbers_.back() += seconds;
  }
  void add(const LatencyHistogram& more, double weight = 1) noexcept {
    for (std::size_t index = 0; index < numbers_.size(); ++index) numbers_[index] += more.numbers_[index] * weight;
  }

  /// How many were within the bound of that index.
  [[nodiscard]] double count_within(std::size_t bucket) const noexcept {
    return std::reduce(numbers_.data(), numbers_.data() + bucket + 1);
  }
  [[nodiscard]] double count() const noexcept { return count_within(bounds.size()); }
  [[nodiscard]] double sum() const noexcept { return numbers_.back(); }
  /// The lowest bound that holds this share of them, or the highest.
  [[nodiscard]] double bound_of(double share) const noexcept {
    std::size_t bucket = 0;
    while (bucket + 1 < bounds.size() && count_within(bucket) < share * count()) ++bucket;
    return bounds[bucket];
  }
  /// Each bucket's count, and then the sum.
  [[nodiscard]] std::vector<double> to_numbers() const { return {numbers_.begin(), numbers_.end()}; }

 private:
  std::array<double, bounds.size() + 2> numbers_{};
};

}  // namespace brood::detail
