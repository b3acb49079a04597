#include "base/local_time.hpp"

#include <fmt/chrono.h>

namespace brood::detail {

std::string local_time(double time) { return fmt::format("{:%F %T}", fmt::localtime(static_cast<std::time_t>(time))); }

std::string brief_time(double seconds) {
  const auto whole = static_cast<long>(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  if (whole < 86400) return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
  return fmt::format("{}d{:02}h", whole / 86400, whole / 3600 % 24);
}

}  // namespace brood::detail
