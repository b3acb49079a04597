#include "supervise/probation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace brood::detail {
namespace {

/// Over all workers. Each costs the app a handshake.
constexpr double most_reconnects_per_second = 500;
/// Fewer may be a cold start's bad luck.
constexpr double fewest_failures = 3;
/// A smaller rise in the share of failures is not worth refusing a deploy for.
constexpr double tolerance = 0.02;
constexpr double fewest_to_judge = 10;
/// The first is for looks along the way, of which there are many.
constexpr double odds_to_stop_early = 10'000;
constexpr double odds_at_the_end = 100;

double log_beta(double a, double b) {
  int sign = 0;
  return lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
}

/// How much likelier the counts are if the two sides fail at different rates than at one: a Bayes factor, with
/// Jeffreys' prior on each rate.
double odds_of_difference(double failed, double total, double other_failed, double other_total) {
  const auto likelihood = [](double bad, double all) {
    return log_beta(bad + 0.5, std::max(all - bad, 0.0) + 0.5) - log_beta(0.5, 0.5);
  };
  return std::exp(likelihood(failed, total) + likelihood(other_failed, other_total) -
                  likelihood(failed + other_failed, total + other_total));
}

}  // namespace

void RequestTally::add(const RequestTally& more, double weight) noexcept {
  started += more.started * weight;
  answered += more.answered * weight;
  failed += more.failed * weight;
}

void Probation::record(const Sample& sample, TimePoint now) {
  // The requests on one connection are alike, so a run of them says little more than one.
  const double independence = close_rate_ / (2 - close_rate_);
  for (const auto& [side, tally] : {std::pair(&old_, &sample.old), std::pair(&fresh_, &sample.fresh)}) {
    side->counted.add(*tally);
    side->evidence.add(*tally, independence);
  }
  old_by_step_[step()].add(sample.old, independence);
  expect_failures(sample, independence);
  close_rate_ = most_reconnects_per_second / std::max(sample.requests_per_second, most_reconnects_per_second);
  has_lapse_ = sample.has_lapse;
  const auto passed = now - std::exchange(last_sample_, now);
  const bool was_held = unanswered_for_ > Duration::zero() && fresh_.counted.answered == 0;
  if (was_held || answers_nothing()) {
    unanswered_for_ += passed;
    return;
  }
  unanswered_for_ = {};
  if (!has_lapse_) elapsed_ += passed;
  if (elapsed_ >= length_ && !ended_at_) ended_at_ = now;
}

std::size_t Probation::step() const noexcept {
  return std::min(static_cast<std::size_t>(elapsed_ * std::ssize(shares) / length_), shares.size() - 1);
}

// Long polls go unanswered on both sides alike, and a warm-up ends.
bool Probation::answers_nothing() const {
  const auto& old = old_by_step_[step()];
  const auto asked = fresh_.counted.started;
  if (fresh_.counted.answered > 0 || asked < fewest_failures || old.answered < old.started * 0.8) return false;
  return odds_of_difference(asked, asked, std::max(old.started - old.answered, 0.0), old.started) > odds_to_stop_early;
}

// An outage that begins halfway hits the side that has the traffic by then.
void Probation::expect_failures(const Sample& sample, double independence) noexcept {
  constexpr double memory = 2;
  old_lately_.add(old_lately_, std::exp(-sample.old.answered * independence / memory) - 1);
  old_lately_.add(sample.old, independence);
  if (old_lately_.answered == 0) return;
  const double rate =
      std::max(old_lately_.failed / old_lately_.answered, old_.evidence.failed / old_.evidence.answered);
  expected_failures_ += sample.fresh.answered * independence * rate;
}

std::optional<std::string> Probation::failure() const {
  const auto& old = old_.evidence;
  const auto& fresh = fresh_.evidence;
  if (fresh_.counted.failed < fewest_failures || old.answered == 0) return std::nullopt;
  const double expected = std::max(expected_failures_, fresh.answered * old.failed / old.answered);
  const double noise = 3 * std::sqrt(expected * std::max(1 - expected / fresh.answered, 0.0));
  if (fresh.failed - expected <= std::max(noise, tolerance * fresh.answered)) return std::nullopt;
  const double odds = odds_of_difference(fresh.failed, fresh.answered, old.failed, old.answered);
  if (odds < (ended_at_ ? odds_at_the_end : odds_to_stop_early)) return std::nullopt;
  return fmt::format("the new workers failed {} of {}, and the old ones {} of {}", fresh_.counted.failed,
                     count_of(fresh_.counted.answered, "request"), old_.counted.failed, old_.counted.answered);
}

std::string Probation::summary() const {
  const auto& fresh = fresh_.counted;
  const auto& old = old_.counted;
  if (std::min(fresh.answered, old.answered) < fewest_to_judge) {
    return fmt::format("there was too little traffic to judge: {} to the new workers, and {} to the old",
                       count_of(fresh.answered, "request"), old.answered);
  }
  return fmt::format("on probation the new workers failed {} of {} requests, and the old ones {} of {}", fresh.failed,
                     fresh.answered, old.failed, old.answered);
}

}  // namespace brood::detail
