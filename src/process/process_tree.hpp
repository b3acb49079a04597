#pragma once

#include <sys/types.h>

#include <vector>

namespace brood::detail {

/// Children, their children and so on, from /proc.
std::vector<pid_t> descendants_of(pid_t ancestor);

/// Zombies do not count: in a container there may be nobody to reap them.
bool group_has_live_member(pid_t group);

}  // namespace brood::detail
