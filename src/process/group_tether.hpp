#pragma once

#include <sys/types.h>

#include <array>

#include <brood/base/fd.hpp>

namespace brood::detail {

/// While it lives, the kernel kills a whole process group if this process dies, even by SIGKILL. The parent-death
/// signal reaches only the child itself, and not one that has changed its user.
class GroupTether {
 public:
  /// Does nothing if there are no descriptors to spare.
  explicit GroupTether(pid_t group) noexcept;
  GroupTether(const GroupTether&) = delete;
  GroupTether& operator=(const GroupTether&) = delete;
  ~GroupTether();

 private:
  std::array<Fd, 2> ends_;
};

}  // namespace brood::detail
