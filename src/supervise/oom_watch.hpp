#pragma once

#include <algorithm>
#include <utility>

#include "base/cgroup.hpp"

namespace brood::detail {

/// Tells whether a SIGKILL was the kernel's, for want of memory. The kernel only counts such kills, so a worker is
/// taken for the victim of one that was counted in the last moments.
class OomWatch {
 public:
  /// To be called every second or so. A victim takes a moment to die, so one look back is kept.
  void look() { explained_ = std::max(explained_, std::exchange(last_, cgroup_.oom_kills())); }

  /// Each kill explains one death.
  bool explains_a_death() {
    if (cgroup_.oom_kills() <= explained_) return false;
    ++explained_;
    return true;
  }

 private:
  Cgroup cgroup_ = Cgroup::own();
  std::uint64_t last_ = cgroup_.oom_kills();
  std::uint64_t explained_ = last_;
};

}  // namespace brood::detail
