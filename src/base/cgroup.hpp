#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace brood::detail {

/// The tightest limits on a process's cgroups and their ancestors, for cgroup v1 or v2. Each is nothing if none is set.
struct Cgroup {
  static Cgroup own();

  /// In cores.
  [[nodiscard]] std::optional<double> cpu_quota() const;
  [[nodiscard]] std::optional<std::uint64_t> memory_limit() const;
  /// Cached files count as spare, since the kernel drops them first.
  [[nodiscard]] std::optional<std::uint64_t> spare_memory() const;
  /// How many processes the kernel has killed for want of memory: in the nearest group that counts, or else anywhere.
  [[nodiscard]] std::uint64_t oom_kills() const;
  /// Of the groups that have the controller, from the process's own up.
  [[nodiscard]] std::vector<std::string> folders(const std::string& controller) const;

  /// The text of /proc/self/cgroup.
  std::string membership;
  std::string mount = "/sys/fs/cgroup";
};

}  // namespace brood::detail
