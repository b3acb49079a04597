#pragma once

#include <sys/resource.h>

#include <algorithm>

namespace brood::detail {

/// How many descriptors this process may have open.
inline rlim_t descriptor_limit() noexcept {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

/// Raises that, as Node does, for children too. A login's usual 1,024 is enough for only 200 of them.
inline void allow_all_descriptors() noexcept {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, rlim_t{1} << 20U));
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace brood::detail
