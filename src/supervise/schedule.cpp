#include "supervise/schedule.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <ctime>
#include <iterator>
#include <map>
#include <sstream>
#include <vector>

#include <brood/base/error.hpp>

namespace brood::detail {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;

struct FieldKind {
  std::string_view name;
  unsigned least;
  unsigned most;
  /// Three letters for each, from `least` on.
  std::string_view names{};
};

std::optional<unsigned> field_number(std::string_view text, const FieldKind& kind) {
  if (const auto at = kind.names.find(text); text.size() == 3 && at != std::string_view::npos && at % 4 == 0)
    return kind.least + static_cast<unsigned>(at / 4);
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < kind.least || number > kind.most) return std::nullopt;
  return number;
}

/// "5", "1-5", "*/15", "10-50/20" or "5/15". False if it is none of those.
bool add_field_item(std::string_view item, const FieldKind& kind, std::bitset<60>& field) {
  const auto slash = item.find('/');
  const auto step = slash == std::string_view::npos ? 1 : field_number(item.substr(slash + 1), {"", 1, kind.most + 1});
  const auto range = item.substr(0, slash);
  const auto dash = range.find('-');
  const bool is_all = range == "*" || range == "?";
  const auto first = is_all ? kind.least : field_number(range.substr(0, dash), kind);
  auto last = is_all || slash != std::string_view::npos ? kind.most : first;
  if (dash != std::string_view::npos) last = field_number(range.substr(dash + 1), kind);
  if (last == 0U && first > 0U && kind.most == 7) last = 7;  // As in "fri-sun".
  if (!step || !first || !last || *first > *last) return false;
  for (unsigned number = *first; number <= *last; number += *step) field.set(number);
  return true;
}

std::vector<std::string> fields_of(std::string_view expression) {
  static const std::map<std::string, std::string> nicknames{
      {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"}, {"@weekly", "0 0 * * 0"},
      {"@daily", "0 0 * * *"},  {"@midnight", "0 0 * * *"}, {"@hourly", "0 * * * *"}};
  std::string text(expression);
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  std::istringstream words(nicknames.contains(text) ? nicknames.at(text) : text);
  std::vector<std::string> fields(std::istream_iterator<std::string>(words), {});
  if (fields.size() == 5) fields.insert(fields.begin(), "0");
  return fields;
}

/// The first moment after `from` at which the zone's offset is another, given that it is by `to`.
Schedule::Time clock_change_between(Schedule::Time from, Schedule::Time to, const Schedule::Zone& zone) {
  for (const auto offset = zone(from); to - from > 1s;) {
    const auto middle = from + (to - from) / 2;
    (zone(middle) == offset ? from : to) = middle;
  }
  return to;
}

}  // namespace

Schedule Schedule::parse(std::string_view text) {
  const auto fault = [&](std::string_view cause) {
    return Error(std::errc::invalid_argument, "cannot read the schedule", fmt::format("'{}'", text), cause);
  };
  const auto fields = fields_of(text);
  if (fields.size() != 6) throw fault("write five fields, or six with seconds first, like '30 2 * * *'");
  Schedule schedule;
  const auto read = [&](const std::string& field, const FieldKind& kind, Field& into) {
    std::istringstream items(field + ",");
    for (std::string item; std::getline(items, item, ',');) {
      const bool is_last_day = item == "l" && &into == &schedule.days_;
      schedule.has_last_day_ |= is_last_day;
      if (!is_last_day && !add_field_item(item, kind, into))
        throw fault(fmt::format("'{}' is no {}: write *, a number from {} to {}, a range or a step", item, kind.name,
                                kind.least, kind.most));
    }
  };
  read(fields[0], {"second", 0, 59}, schedule.seconds_);
  read(fields[1], {"minute", 0, 59}, schedule.minutes_);
  read(fields[2], {"hour", 0, 23}, schedule.hours_);
  read(fields[3], {"day of the month", 1, 31}, schedule.days_);
  read(fields[4], {"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"}, schedule.months_);
  read(fields[5], {"day of the week", 0, 7, "sun mon tue wed thu fri sat"}, schedule.weekdays_);
  if (schedule.weekdays_[7]) schedule.weekdays_.set(0);
  const auto is_given = [](const std::string& field) { return field != "*" && field != "?"; };
  schedule.takes_either_day_ = is_given(fields[3]) && is_given(fields[5]);
  if (!schedule.next_on_the_wall({})) throw fault("no month has that day");
  return schedule;
}

chrono::seconds Schedule::local_zone(Time time) {
  tzset();  // The machine's zone may have been changed.
  const std::time_t moment = time.time_since_epoch().count();
  std::tm local{};
  return chrono::seconds(localtime_r(&moment, &local) != nullptr ? local.tm_gmtoff : 0);
}

bool Schedule::has_day(chrono::local_days day) const {
  const chrono::year_month_day date(day);
  const bool is_last = chrono::year_month_day(day + chrono::days(1)).month() != date.month();
  const bool by_month = days_[static_cast<unsigned>(date.day())] || (has_last_day_ && is_last);
  const bool by_week = weekdays_[chrono::weekday(day).c_encoding()];
  return months_[static_cast<unsigned>(date.month())] &&
         (takes_either_day_ ? by_month || by_week : by_month && by_week);
}

std::optional<Schedule::Wall> Schedule::next_on_the_wall(Wall after) const {
  constexpr chrono::years longest_wait(9);  // For 29 February.
  for (auto time = after + 1s; time < after + longest_wait;) {
    const auto day = chrono::floor<chrono::days>(time);
    const chrono::hh_mm_ss clock(time - day);
    const auto has = [](const Field& field, auto part) { return field[static_cast<std::size_t>(part.count())]; };
    if (!has_day(day)) {
      time = day + chrono::days(1);
    } else if (!has(hours_, clock.hours())) {
      time = chrono::floor<chrono::hours>(time) + 1h;
    } else if (!has(minutes_, clock.minutes())) {
      time = chrono::floor<chrono::minutes>(time) + 1min;
    } else if (!has(seconds_, clock.seconds())) {
      time += 1s;
    } else {
      return time;
    }
  }
  return std::nullopt;
}

Schedule::Time Schedule::next_after(Time time, const Zone& zone) const {
  const bool is_hourly = hours_.count() == 24;
  for (auto from = time + 1s;;) {
    const auto offset = zone(from);
    const auto before = zone(from - 1s);
    // Just after a gap, this looks through the times that were skipped too.
    const Wall last((from - 1s).time_since_epoch() + (is_hourly ? offset : std::min(offset, before)));
    const auto due = std::max(from, Time(next_on_the_wall(last).value().time_since_epoch() - offset));
    // No zone changes its clocks twice in a day.
    const auto horizon = std::min(due, from + 24h);
    if (zone(horizon) != offset) {
      from = clock_change_between(from, horizon, zone);
      continue;
    }
    const auto set_back = zone(due - 24h) - offset;
    const bool is_second_pass = !is_hourly && set_back > 0s && zone(due - set_back) != offset;
    if (horizon == due && !is_second_pass) return due;
    from = horizon == due ? due + 1s : horizon;
  }
}

}  // namespace brood::detail
