#include "app/logs/log_format.hpp"

#include <fmt/chrono.h>

#include <brood/value/json.hpp>

#include "app/config/date_format.hpp"

namespace brood::app {
namespace {

std::string log_timestamp(const LogConfig& config) {
  if (!config.date_format.empty()) return format_date(config.date_format);
  const auto now = std::chrono::system_clock::now();
  return fmt::format("{:%FT%T}.{}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(now)), format_date("SSS", now));
}

std::string json_log_line(const LogConfig& config, std::string_view message, const std::string& time,
                          std::string_view type, std::optional<int> slot) {
  Object record{{"message", std::string(message)}, {"timestamp", time}, {"type", std::string(type)}};
  if (slot) record["process_id"] = *slot;
  record["app_name"] = config.app_name;
  return to_json(record) + "\n";
}

}  // namespace

std::string own_line(std::string_view text) { return format_own_line({}, text); }

std::string format_lines(const LogConfig& config, std::string lines, std::string_view type, int slot) {
  if (config.date_format.empty() && !config.as_json) return lines;
  const auto time = log_timestamp(config);
  std::string formatted;
  for (std::string_view rest = lines; !rest.empty();) {
    const auto line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    if (config.as_json) {
      formatted += json_log_line(config, line, time, type, slot);
    } else {
      formatted.append(time).append(": ").append(line);
    }
  }
  return formatted;
}

std::string format_own_line(const LogConfig& config, std::string_view text) {
  if (config.as_json) return json_log_line(config, text, log_timestamp(config), "process_event", std::nullopt);
  return fmt::format("{}: brood: {}\n",
                     format_date(config.date_format.empty() ? usual_date_format : config.date_format), text);
}

}  // namespace brood::app
