#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>

namespace brood::detail {

/// A worker's claim on new connections or requests.
struct Admission {
  /// For one that gets clients only if no other can.
  static constexpr double last_resort = 1e-9;

  /// Relative to the others'. Zero is none at all.
  double weight = 1;
  bool on_probation = false;
  /// Equal for workers that run the same code.
  std::uintptr_t release = 0;

  friend bool operator==(const Admission&, const Admission&) = default;
};

/// A worker that a client could be sent to.
struct Candidate {
  int id = 0;
  int slot = 0;
  Admission admission;
};

/// Those of the workers whom one connection or request may go to. By default, all that are admitted.
struct Side {
  [[nodiscard]] bool has(const Admission& admission) const noexcept {
    return admission.weight > 0 && admission.weight >= least_weight &&
           on_probation.value_or(admission.on_probation) == admission.on_probation;
  }

  std::optional<bool> on_probation;
  double least_weight = 0;
};

/// How traffic divides between the workers on probation and the rest.
class TrafficSplit {
 public:
  TrafficSplit() = default;
  explicit TrafficSplit(std::span<const Candidate> candidates) noexcept {
    for (const auto& [id, slot, admission] : candidates) {
      const std::size_t side = admission.on_probation ? 1 : 0;
      total_[side] += admission.weight;
      heaviest_[side] = std::max(heaviest_[side], admission.weight);
    }
  }

  /// `draw` is the client's own number, from 0 to below 1, which picks a side by the weights.
  [[nodiscard]] Side side_for(double draw) const noexcept {
    const bool on_probation = draw * (total_[0] + total_[1]) < total_[1];
    // Within a side all are alike, apart from any that are a last resort.
    return {on_probation, heaviest_[on_probation ? 1 : 0] / 1000};
  }

  [[nodiscard]] bool has_admitted() const noexcept { return total_[0] + total_[1] > 0; }

 private:
  std::array<double, 2> total_{};
  std::array<double, 2> heaviest_{};
};

}  // namespace brood::detail
