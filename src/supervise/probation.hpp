#pragma once

#include <array>
#include <optional>

#include "supervise/supervision.hpp"

namespace brood::detail {

/// Counts of requests.
struct RequestTally {
  double started = 0;
  double answered = 0;
  /// Of those answered: with a 5xx, or by hanging up.
  double failed = 0;

  void add(const RequestTally& more, double weight = 1) noexcept;
};

/// Gives new workers a growing share of the traffic, and compares what their clients get with what the old ones' get.
///
/// Keep-alive connections are closed at random meanwhile, on both sides, and return to whichever side the share picks.
/// So both sides see the same mix of requests, and a difference between them is either chance or the code.
class Probation {
 public:
  /// What happened since the last sample.
  struct Sample {
    RequestTally old{};
    RequestTally fresh{};
    /// Over all workers.
    double requests_per_second = 0;
    /// A new worker cannot serve just now. The clock stands still, and they get no new clients.
    bool has_lapse = false;
    /// The requests that the old workers have open just now.
    double old_in_progress = 0;
  };

  static constexpr std::array shares{0.05, 0.15, 0.4, 0.75, 1.0};

  /// `old_past` is how the old workers had done before, in case they get no requests now.
  Probation(Duration length, TimePoint now, RequestTally old_past = {}) noexcept
      : length_(length), last_sample_(now), old_past_(old_past) {}

  /// One that keeps to a share, and whose time never runs out.
  static Probation at_share(double share, TimePoint now) noexcept {
    Probation endless(std::chrono::years(50), now);
    endless.fixed_share_ = share;
    return endless;
  }

  void record(const Sample& sample, TimePoint now);

  /// Of new connections, for the new workers.
  [[nodiscard]] double share() const noexcept { return has_lapse_ ? 0 : planned_share(); }
  /// The share of responses that should end their connections.
  [[nodiscard]] double close_rate() const noexcept { return close_rate_; }
  /// When its time ran out, if it has.
  [[nodiscard]] std::optional<TimePoint> ended_at() const noexcept { return ended_at_; }
  /// How long the new workers have left most requests unanswered, while the old ones answer theirs.
  [[nodiscard]] Duration unanswered_for() const noexcept { return unanswered_for_; }

  /// How the new workers are clearly worse, if they are. It asks for less proof once its time has run out.
  [[nodiscard]] std::optional<std::string> failure() const;
  [[nodiscard]] const RequestTally& fresh_requests() const noexcept { return fresh_.counted; }
  /// What a pass rests on.
  [[nodiscard]] std::string summary() const;

 private:
  /// As counted, and as so many independent requests.
  struct Side {
    RequestTally counted;
    RequestTally evidence;
  };

  [[nodiscard]] std::size_t step() const noexcept;
  [[nodiscard]] double planned_share() const noexcept { return fixed_share_.value_or(shares[step()]); }
  [[nodiscard]] bool leaves_most_unanswered() const;
  [[nodiscard]] bool is_worse_than(const RequestTally& old) const;
  void expect_failures(const Sample& sample, double independence) noexcept;

  Duration length_;
  std::optional<double> fixed_share_;
  TimePoint last_sample_;
  RequestTally old_past_;
  Duration elapsed_{};
  Duration unanswered_for_{};
  std::optional<TimePoint> ended_at_;
  double close_rate_ = 1;
  bool has_lapse_ = false;
  Side old_;
  Side fresh_;
  /// The old workers' evidence in each step, and their last few requests.
  std::array<RequestTally, shares.size()> old_by_step_{};
  RequestTally old_lately_;
  RequestTally fresh_lately_;
  double most_in_progress_ = 0;
  /// How many the new workers would have failed at the old ones' rate, moment by moment.
  double expected_failures_ = 0;
};

}  // namespace brood::detail
