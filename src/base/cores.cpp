#include <sched.h>

#include <algorithm>
#include <array>

#include <brood/base/cores.hpp>

#include "base/cgroup.hpp"

namespace brood {

unsigned available_parallelism() {
  std::array<cpu_set_t, 8> affinity{};  // 8,192 CPUs, the most that Linux supports.
  sched_getaffinity(0, sizeof affinity, affinity.data());
  const double cores = CPU_COUNT_S(sizeof affinity, affinity.data());
  return std::max(1U, static_cast<unsigned>(std::min(cores, detail::Cgroup::own().cpu_quota().value_or(cores))));
}

}  // namespace brood
