#include "supervise/vitals.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <ctime>

#include <brood/base/error.hpp>
#include <brood/io/file.hpp>

namespace brood::detail {

Vitals Vitals::of(pid_t pid) {
  std::string status;
  try {
    status = read_file_sync(fmt::format("/proc/{}/status", pid));
  } catch (const Error&) {
    return {};
  }
  const auto field = [&](std::string_view name) -> std::uint64_t {
    const auto at = status.find(name);
    return at == std::string::npos ? 0 : std::strtoull(&status[at + name.size()], nullptr, 10);
  };
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) == 0) (void)clock_gettime(clock, &used);
  return {.cpu_time = std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec),
          .resident_bytes = field("\nVmRSS:") << 10U,
          .traced = field("\nTracerPid:") != 0};
}

}  // namespace brood::detail
