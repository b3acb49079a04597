#include "base/cgroup.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

namespace brood::detail {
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

std::optional<std::uint64_t> memory_limit_of_group(const std::string& folder) {
  std::uint64_t limit = 0;
  // No limit reads as "max" in v2, and as nearly 2^63 in v1.
  const bool found =
      (std::ifstream(folder + "/memory.max") >> limit) || (std::ifstream(folder + "/memory.limit_in_bytes") >> limit);
  return found && limit < std::uint64_t{1} << 62U ? std::optional(limit) : std::nullopt;
}

/// From a file of "name number" lines.
std::optional<std::uint64_t> statistic_in(const std::string& file, std::string_view wanted) {
  std::ifstream statistics(file);
  std::string name;
  for (std::uint64_t number = 0; statistics >> name >> number;) {
    if (name == wanted) return number;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> spare_memory_of_group(const std::string& folder) {
  auto room = memory_limit_of_group(folder);
  if (!room) return std::nullopt;
  std::uint64_t used = 0;
  const bool is_unified = static_cast<bool>(std::ifstream(folder + "/memory.current") >> used);
  if (!is_unified) std::ifstream(folder + "/memory.usage_in_bytes") >> used;
  *room += statistic_in(folder + "/memory.stat", is_unified ? "inactive_file" : "total_inactive_file").value_or(0);
  return *room - std::min(used, *room);
}

template <class T>
std::optional<T> tightest(const std::vector<std::string>& folders, std::optional<T> (*read)(const std::string&)) {
  std::optional<T> least;
  for (const auto& folder : folders) {
    if (const auto value = read(folder)) least = std::min(*value, least.value_or(*value));
  }
  return least;
}

}  // namespace

Cgroup Cgroup::own() {
  std::ostringstream text;
  text << std::ifstream("/proc/self/cgroup").rdbuf();
  return {.membership = text.str()};
}

std::vector<std::string> Cgroup::folders(const std::string& controller) const {
  std::vector<std::string> found;
  std::istringstream lines(membership);
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group)) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    // In a container the named group may not be mounted; the walk then ends at the container's own.
    const auto hierarchy = unified ? mount : mount + "/" + controller;
    for (auto end = group.size(); end != std::string::npos; end = group.rfind('/')) {
      group.resize(end);
      found.push_back(hierarchy + group);
    }
  }
  return found;
}

std::uint64_t Cgroup::oom_kills() const {
  for (const auto& folder : folders("memory")) {
    for (const char* file : {"/memory.events", "/memory.oom_control"}) {
      if (const auto count = statistic_in(folder + file, "oom_kill")) return *count;
    }
  }
  return statistic_in("/proc/vmstat", "oom_kill").value_or(0);
}

std::optional<double> Cgroup::cpu_quota() const { return tightest(folders("cpu"), quota_of_group); }

std::optional<std::uint64_t> Cgroup::memory_limit() const { return tightest(folders("memory"), memory_limit_of_group); }

std::optional<std::uint64_t> Cgroup::spare_memory() const { return tightest(folders("memory"), spare_memory_of_group); }

}  // namespace brood::detail
