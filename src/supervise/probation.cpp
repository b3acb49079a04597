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
  fresh_lately_.add(fresh_lately_, std::exp(-sample.fresh.started / fewest_to_judge) - 1);
  fresh_lately_.add(sample.fresh);
  most_in_progress_ = std::max(most_in_progress_, sample.old_in_progress);
  close_rate_ = most_reconnects_per_second / std::max(sample.requests_per_second, most_reconnects_per_second);
  has_lapse_ = sample.has_lapse;
  const auto passed = now - std::exchange(last_sample_, now);
  if (leaves_most_unanswered()) {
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

// Not "all", since a health check is answered even by code that hangs on everything else. A warm-up ends.
bool Probation::leaves_most_unanswered() const {
  const auto asked = fresh_.counted.started;
  // The old workers go on answering long polls from before, so only what they have open shows how long those are.
  const double long_polls = most_in_progress_ * std::min(2 * planned_share(), 1.0);
  const double unanswered = asked - fresh_.counted.answered - long_polls;
  if (unanswered <= asked / 2 || fresh_lately_.answered >= fresh_lately_.started / 2) return false;
  if (unanswered_for_ > Duration::zero()) return true;
  const auto& old = old_by_step_[step()];
  if (asked < fewest_failures || old.answered < old.started * 0.8) return false;
  return odds_of_difference(unanswered, asked, std::max(old.started - old.answered, 0.0), old.started) >
         odds_to_stop_early;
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

bool Probation::is_worse_than(const RequestTally& old) const {
  const auto& fresh = fresh_.evidence;
  // Errors often come sooner than answers, and would be too large a part of what a growing share has finished.
  const double total = std::max(fresh.started, fresh.answered);
  const double old_total = std::max(std::min(old.started, old.answered), old.failed);
  if (fresh_.counted.failed < fewest_failures || old_total == 0) return false;
  const double expected = std::max(expected_failures_, total * old.failed / old_total);
  const double noise = 3 * std::sqrt(expected * std::max(1 - expected / total, 0.0));
  if (fresh.failed - expected <= std::max(noise, tolerance * total)) return false;
  return odds_of_difference(fresh.failed, total, old.failed, old_total) >=
         (ended_at_ ? odds_at_the_end : odds_to_stop_early);
}

std::optional<std::string> Probation::failure() const {
  const auto& fresh = fresh_.counted;
  const auto describe = [&](const RequestTally& old, std::string_view when) {
    return fmt::format("the new workers failed {} of {}, and the old ones {} of {}{}", fresh.failed,
                       count_of(fresh.answered, "request"), old.failed, old.answered, when);
  };
  if (is_worse_than(old_.evidence)) return describe(old_.counted, "");
  // A burst that comes in the last step reaches only the new workers.
  const bool had_it_all = ended_at_ && old_.counted.answered < fewest_to_judge && old_.counted.failed == 0;
  const bool failed_most = fresh.answered >= fewest_to_judge && fresh.failed > fresh.answered / 2;
  if (had_it_all && failed_most && is_worse_than(old_past_)) return describe(old_past_, " before");
  return std::nullopt;
}

std::string Probation::summary() const {
  const auto& fresh = fresh_.counted;
  const auto& old = old_.counted;
  if (std::min(fresh.answered, old.answered) < fewest_to_judge) {
    return fmt::format("there was too little traffic to judge: {} to the new workers{}, and {} to the old",
                       count_of(fresh.answered, "request"),
                       fresh.failed > 0 ? fmt::format(", which failed {}", fresh.failed) : "", old.answered);
  }
  return fmt::format("on probation the new workers failed {} of {} requests, and the old ones {} of {}", fresh.failed,
                     fresh.answered, old.failed, old.answered);
}

}  // namespace brood::detail
