#pragma once

#include <bitset>
#include <chrono>
#include <optional>
#include <string_view>

#include <brood/base/function.hpp>

namespace brood::detail {

/// A cron expression: "30 2 * * mon-fri", with seconds in front if it has six fields.
class Schedule {
 public:
  using Time = std::chrono::sys_seconds;
  /// How far local time is ahead of UTC at a moment.
  using Zone = Function<std::chrono::seconds(Time)>;

  /// Throws an `Error` that names the field at fault, also for one that can never come.
  static Schedule parse(std::string_view text);
  static std::chrono::seconds local_zone(Time time);

  /// When the clocks change, a run at a fixed hour happens once: at the end of a gap, or in the first of two passes.
  /// One for every hour keeps its pace.
  [[nodiscard]] Time next_after(Time time, const Zone& zone = local_zone) const;

 private:
  using Wall = std::chrono::local_seconds;
  using Field = std::bitset<60>;

  [[nodiscard]] bool has_day(std::chrono::local_days day) const;
  [[nodiscard]] std::optional<Wall> next_on_the_wall(Wall after) const;

  Field seconds_;
  Field minutes_;
  Field hours_;
  Field days_;
  Field months_;
  Field weekdays_;
  bool has_last_day_ = false;
  /// Both kinds of day were given, and as in cron either will do.
  bool takes_either_day_ = false;
};

}  // namespace brood::detail
