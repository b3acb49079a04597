#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace brood::detail {

/// The tightest CPU quota, in cores, on a process's cgroups and their ancestors, for cgroup v1 or v2.
/// `membership` is the text of /proc/self/cgroup, and `mount` is where cgroups are mounted.
std::optional<double> cpu_quota(std::string_view membership, const std::string& mount);

}  // namespace brood::detail
