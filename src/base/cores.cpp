#include <sched.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include <brood/base/cores.hpp>

#include "base/cpu_quota.hpp"

namespace brood {
namespace {

std::optional<double> quota_of_group(const std::string& folder) {
  double quota = 0;
  double period = 0;
  // No limit reads as "max" in v2 and as -1 in v1.
  const bool found = (std::ifstream(folder + "/cpu.max") >> quota >> period) ||
                     ((std::ifstream(folder + "/cpu.cfs_quota_us") >> quota) &&
                      (std::ifstream(folder + "/cpu.cfs_period_us") >> period));
  if (!found || quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

}  // namespace

std::optional<double> detail::cpu_quota(std::string_view membership, const std::string& mount) {
  std::optional<double> tightest;
  std::istringstream lines{std::string(membership)};
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group)) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // In a container the named group may not be mounted; the walk then ends at the container's own.
    const auto hierarchy = unified ? mount : mount + "/cpu";
    while (true) {
      if (const auto quota = quota_of_group(hierarchy + group)) tightest = std::min(*quota, tightest.value_or(*quota));
      const auto slash = group.rfind('/');
      if (slash == std::string::npos) break;
      group.resize(slash);
    }
  }
  return tightest;
}

unsigned available_parallelism() {
  std::array<cpu_set_t, 8> affinity{};  // 8,192 CPUs, the most that Linux supports.
  sched_getaffinity(0, sizeof affinity, affinity.data());
  double cores = CPU_COUNT_S(sizeof affinity, affinity.data());
  std::ostringstream membership;
  membership << std::ifstream("/proc/self/cgroup").rdbuf();
  cores = std::min(cores, detail::cpu_quota(membership.str(), "/sys/fs/cgroup").value_or(cores));
  return std::max(1U, static_cast<unsigned>(cores));
}

}  // namespace brood
