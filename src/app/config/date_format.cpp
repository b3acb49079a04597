#include "app/config/date_format.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>

namespace brood::app {
namespace {

constexpr std::array<std::string_view, 12> english_months{"January",   "February", "March",    "April",
                                                          "May",       "June",     "July",     "August",
                                                          "September", "October",  "November", "December"};
constexpr std::array<std::string_view, 7> english_days{"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                       "Thursday", "Friday", "Saturday"};

/// Of the field that the format begins with, or 0.
std::size_t date_field_length(std::string_view format) noexcept {
  for (const std::string_view field : {"YYYY", "YY", "SSS", "a", "A"}) {
    if (format.starts_with(field)) return field.size();
  }
  const auto run = std::min(format.find_first_not_of(format.front()), format.size());
  if (format.find_first_of("Md") == 0) return std::min<std::size_t>(run, 4);
  return format.find_first_of("DHhmsZ") == 0 ? std::min<std::size_t>(run, 2) : 0;
}

std::string date_field(std::string_view field, const std::tm& local, long milliseconds) {
  const auto width = field.size();
  const auto number = [&](long value) { return fmt::format("{:0{}}", value, width); };
  const auto name = [&](const auto& names, int index) {
    return std::string(
        names.at(static_cast<std::size_t>(index)).substr(0, width == 4 ? std::string_view::npos : width));
  };
  const auto ahead = std::abs(local.tm_gmtoff) / 60;
  switch (field.front()) {
    case 'Y': return number(width == 4 ? local.tm_year + 1900 : local.tm_year % 100);
    case 'M': return width > 2 ? name(english_months, local.tm_mon) : number(local.tm_mon + 1);
    case 'D': return number(local.tm_mday);
    case 'd': return width > 1 ? name(english_days, local.tm_wday) : number(local.tm_wday);
    case 'H': return number(local.tm_hour);
    case 'h': return number((local.tm_hour + 11) % 12 + 1);
    case 'a': return local.tm_hour < 12 ? "am" : "pm";
    case 'A': return local.tm_hour < 12 ? "AM" : "PM";
    case 'm': return number(local.tm_min);
    case 's': return number(local.tm_sec);
    case 'S': return number(milliseconds);
    default:
      return fmt::format("{}{:02}{}{:02}", local.tm_gmtoff < 0 ? '-' : '+', ahead / 60, width == 1 ? ":" : "",
                         ahead % 60);
  }
}

}  // namespace

std::string format_date(std::string_view format, std::chrono::system_clock::time_point time) {
  const auto seconds = std::chrono::system_clock::to_time_t(time);
  const auto milliseconds = time.time_since_epoch() / std::chrono::milliseconds(1) % 1000;
  std::tm local{};
  (void)localtime_r(&seconds, &local);
  std::string text;
  for (std::size_t length = 0; !format.empty(); format.remove_prefix(length)) {
    length = date_field_length(format);
    if (length > 0) {
      text += date_field(format.substr(0, length), local, milliseconds);
    } else if (format.front() == '[' && format.find(']') != std::string_view::npos) {
      length = format.find(']') + 1;
      text += format.substr(1, length - 2);
    } else {
      length = 1;
      text += format.front();
    }
  }
  return text;
}

}  // namespace brood::app
