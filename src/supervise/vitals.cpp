#include "supervise/vitals.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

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

bool has_client_on(pid_t pid, std::uint16_t port) {
  std::set<std::string> held;
  std::error_code gone;
  for (std::filesystem::directory_iterator fd(fmt::format("/proc/{}/fd", pid), gone); !gone && fd != end(fd);
       fd.increment(gone)) {
    std::error_code closed;
    held.insert(read_symlink(fd->path(), closed));
  }
  constexpr std::string_view established = "01";
  for (const char* family : {"tcp", "tcp6"}) {
    std::ifstream table(fmt::format("/proc/{}/net/{}", pid, family));
    for (std::string line; std::getline(table, line);) {
      std::array<std::string, 10> fields;
      std::istringstream words(line);
      for (auto& field : fields) words >> field;
      const bool is_on_port = fields[1].ends_with(fmt::format(":{:04X}", port)) && fields[3] == established;
      if (is_on_port && held.contains(fmt::format("socket:[{}]", fields[9]))) return true;
    }
  }
  return false;
}

}  // namespace brood::detail
