#include "supervise/probation.hpp"

#include <random>

#include "support.hpp"

namespace brood::test {
namespace {

using detail::TimePoint;

/// Keep-alive clients, some of which get nothing but errors, that return to a side at random when they are closed.
struct Trial {
  [[nodiscard]] bool is_refused(unsigned seed) const {
    std::mt19937 random(seed);
    const auto chance = [&](double probability) { return std::uniform_real_distribution<>()(random) < probability; };
    std::array<bool, 20> is_on_new{};
    TimePoint now;
    detail::Probation probation(5s, now);
    probation.record({.requests_per_second = rate}, now);
    double due = 0;
    while (!probation.ended_at() && !probation.failure()) {
      detail::Probation::Sample sample{.requests_per_second = rate};
      due += rate / 20;
      while (due >= 1) {
        --due;
        const auto client = random() % is_on_new.size();
        double failing = is_on_new[client] ? new_failures : old_failures;
        if (now - TimePoint() > outage_at) failing = 1;
        const bool fails = by_client ? static_cast<double>(client) < failing * is_on_new.size() : chance(failing);
        (is_on_new[client] ? sample.fresh : sample.old).add({1, 1, fails ? 1.0 : 0.0});
        if (chance(probation.close_rate())) is_on_new[client] = chance(probation.share());
      }
      probation.record(sample, now += 50ms);
    }
    return probation.failure().has_value();
  }

  [[nodiscard]] int refusals(unsigned trials) const {
    int count = 0;
    for (unsigned seed = 0; seed < trials; ++seed) count += is_refused(seed) ? 1 : 0;
    return count;
  }

  double rate;
  double old_failures;
  double new_failures;
  bool by_client = false;
  Duration outage_at = 1h;
};

TEST(Probation, PassesCodeThatIsNoWorse) {
  for (const double rate : {5, 40, 400, 4000}) {
    const auto trials = static_cast<unsigned>(std::min(500.0, 100'000 / rate));
    EXPECT_LE(Trial({rate, 0.2, 0.2}).refusals(trials), trials / 250) << rate;
    EXPECT_LE(Trial({rate, 0.2, 0.2, true}).refusals(trials), trials / 250) << rate;
    EXPECT_EQ(Trial({rate, 1, 0}).refusals(10), 0) << rate;
    EXPECT_LE(Trial({rate, 0, 0, false, 2500ms}).refusals(trials), rate < 100 ? trials / 5 : 0) << rate;
  }
}

TEST(Probation, RefusesCodeThatIsWorse) {
  for (const double rate : {20, 400, 4000}) EXPECT_EQ(Trial({rate, 0, 1}).refusals(20), 20) << rate;
  EXPECT_EQ(Trial({400, 0, 0.1}).refusals(20), 20);
  EXPECT_EQ(Trial({400, 0.2, 0.5}).refusals(20), 20);
}

TEST(Probation, PassesCodeWhoseErrorsComeSoonerThanItsAnswers) {
  TimePoint now;
  detail::Probation probation(5s, now);
  // Every fifth request fails at once, and the others take 30 samples.
  std::vector<double> shares(30);
  while (!probation.ended_at()) {
    const double then = shares[shares.size() - 30];
    const double share = shares.emplace_back(probation.share());
    const auto tally = [](double part, double part_then) {
      return detail::RequestTally{5 * part, part + 4 * part_then, part};
    };
    probation.record({.old = tally(1 - share, 1 - then), .fresh = tally(share, then), .old_in_progress = 120},
                     now += 50ms);
    ASSERT_EQ(probation.failure(), std::nullopt);
  }
}

TEST(Probation, JudgesABurstThatOnlyTheNewWorkersGetAgainstThePast) {
  const auto verdict = [](detail::RequestTally past, double burst) {
    TimePoint now;
    detail::Probation probation(5s, now, past);
    probation.record({.fresh = {burst, burst, burst}}, now + 5s);
    return probation.failure().value_or(probation.summary());
  };
  EXPECT_EQ(verdict({50, 50, 0}, 30), "the new workers failed 30 of 30 requests, and the old ones 0 of 50 before");
  EXPECT_THAT(verdict({50, 50, 50}, 30), HasSubstr("too little traffic"));
  EXPECT_THAT(verdict({50, 50, 0}, 4), HasSubstr("4 requests to the new workers, which failed 4,"));
}

TEST(Probation, GoesOnAfterAWarmUpWhoseClientsGaveUp) {
  TimePoint now;
  detail::Probation probation(5s, now);
  for (int sample = 0; sample < 320; ++sample)
    probation.record({.old = {20, 20}, .fresh = {1, sample < 300 ? 0.0 : 1.0}}, now += 50ms);
  EXPECT_EQ(probation.unanswered_for(), 0s);
}

TEST(Probation, StandsStillWhileOnlyTheNewWorkersLeaveMostRequestsUnanswered) {
  const auto unanswered_for = [](double old_answered, double new_answered = 0, double old_in_progress = 0) {
    TimePoint now;
    detail::Probation probation(5s, now);
    for (int sample = 0; sample < 200; ++sample)
      probation.record({.old = {20, old_answered}, .fresh = {1, new_answered}, .old_in_progress = old_in_progress},
                       now += 50ms);
    return probation.unanswered_for();
  };
  EXPECT_GT(unanswered_for(20), 9s);
  EXPECT_GT(unanswered_for(20, 0.1), 9s);
  // Long polls that have just begun, and ones of 30 s that have been coming for long.
  EXPECT_EQ(unanswered_for(0), 0s);
  EXPECT_EQ(unanswered_for(20, 0, 12'000), 0s);
}

}  // namespace
}  // namespace brood::test
