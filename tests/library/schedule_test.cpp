#include "supervise/schedule.hpp"

#include "supervise/restart_policy.hpp"
#include "support.hpp"

namespace brood::test {
namespace {

using detail::Schedule;
using std::chrono::sys_days;
using Time = Schedule::Time;

constexpr Time spring = sys_days(std::chrono::year(2027) / 3 / 28) + 1h;
constexpr Time autumn = sys_days(std::chrono::year(2027) / 10 / 31) + 1h;

/// Central Europe's: 02:00 to 03:00 is skipped in spring, and comes twice in autumn.
std::chrono::seconds europe(Time time) { return time >= spring && time < autumn ? 2h : 1h; }

/// In minutes from `origin`, for the day around it.
std::vector<long> runs_around(Time origin, std::string_view expression, std::chrono::hours reach) {
  const auto schedule = Schedule::parse(expression);
  std::vector<long> runs;
  for (auto time = schedule.next_after(origin - reach, europe); time < origin + reach;
       time = schedule.next_after(time, europe))
    runs.push_back((time - origin) / 1min);
  return runs;
}

TEST(Schedule, RunsOnceAtAFixedHourThatIsSkippedOrRepeated) {
  EXPECT_THAT(runs_around(spring, "30 2 * * *", 30h), ElementsAre(-23 * 60 - 30, 0, 23 * 60 + 30));
  EXPECT_THAT(runs_around(autumn, "30 2 * * *", 30h), ElementsAre(-24 * 60 - 30, -30, 24 * 60 + 30));
  EXPECT_THAT(runs_around(autumn, "0 2,3 * * *", 3h), ElementsAre(-60, 60));
  for (const auto change : {spring, autumn})
    EXPECT_THAT(runs_around(change, "30 * * * *", 2h), ElementsAre(-90, -30, 30, 90));
}

TEST(Schedule, ReadsNamesStepsAndBothKindsOfDay) {
  const auto next = [](std::string_view expression) {
    const Time monday = sys_days(std::chrono::year(2027) / 1 / 4);
    return Schedule::parse(expression).next_after(monday, [](Time) { return 0s; }) - monday;
  };
  EXPECT_EQ(next("*/15 * * * * *"), 15s);
  EXPECT_EQ(next(" 5/20\t9-17 * JAN mon-fri "), 9h + 5min);
  EXPECT_EQ(next("0 0 * * 7"), 6 * 24h);
  EXPECT_EQ(next("0 0 * * sat-sun"), 5 * 24h);
  EXPECT_EQ(next("0 0 20 * wed"), 2 * 24h);
  EXPECT_EQ(next("0 0 L * ?"), 27 * 24h);
  EXPECT_EQ(next("0 0 29 2 *"), (365 + 56) * 24h);
  EXPECT_EQ(next("@daily"), 24h);
  const std::map<std::string, std::string> faults{{"* * * *", "five fields"},
                                                  {"60 * * * *", "'60' is no minute"},
                                                  {"*/0 * * * *", "is no minute"},
                                                  {"1, * * * *", "is no minute"},
                                                  {"* 5-3 * * *", "is no hour"},
                                                  {"* * * * anm", "is no day of the week"},
                                                  {"0 0 30 2 *", "no month has that day"}};
  for (const auto& fault : faults)
    EXPECT_THAT(thrown_by([&] { Schedule::parse(fault.first); }).what(), HasSubstr(fault.second));
}

TEST(Schedule, AgreesWithAWalkThroughEveryMinute) {
  check_property([] {
    const auto any = [](int end) { return *rc::gen::resize(100, rc::gen::inRange(0, end)); };
    const int step = 1 + any(30);
    const int hour = any(24);
    const int weekday = any(7);
    const auto schedule =
        Schedule::parse("*/" + std::to_string(step) + " " + std::to_string(hour) + " * * " + std::to_string(weekday));
    const Time from = spring + 24h + std::chrono::seconds(any(10'000'000));
    auto expected = std::chrono::floor<std::chrono::minutes>(from) + 1min;
    for (;; expected += 1min) {
      const auto wall = expected + 2h;
      const auto day = std::chrono::floor<std::chrono::days>(wall);
      const bool is_the_day = std::cmp_equal(std::chrono::weekday(day).c_encoding(), weekday);
      if (is_the_day && (wall - day) / 1h == hour && (wall - day) / 1min % 60 % step == 0) break;
    }
    RC_ASSERT((schedule.next_after(from, europe) - expected).count() == 0);
  });
}

std::vector<Duration> delays_under(const detail::RestartRules& rules, const std::vector<Duration>& uptimes) {
  detail::RestartPolicy policy(1);
  policy.app_came_up();
  std::vector<Duration> delays;
  delays.reserve(uptimes.size());
  for (const auto uptime : uptimes)
    delays.push_back(policy.after_death(0, {.uptime = uptime, .was_ready = true, .exit_code = 1}, rules).value_or(-1s));
  return delays;
}

TEST(RestartRules, CountOnlyQuickDeathsAndChooseTheDelays) {
  EXPECT_THAT(delays_under({.young = 60s, .max_restarts = 2}, {30s, 90s, 90s, 30s, 30s}),
              ElementsAre(0s, 0s, 0s, 0s, -1s));
  EXPECT_THAT(delays_under({.delay = 4s}, {0s, 1h}), ElementsAre(4s, 4s));
  EXPECT_THAT(delays_under({.backoff = 8s}, {0s, 2s, 0s, 31s}), ElementsAre(8s, 12s, 15s, 8s));
  EXPECT_THAT(delays_under({.stop_exit_codes = {1}}, {1h}), ElementsAre(-1s));
  EXPECT_THAT(delays_under({.restarts = false}, {1h}), ElementsAre(-1s));
}

}  // namespace
}  // namespace brood::test
