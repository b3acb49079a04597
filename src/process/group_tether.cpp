#include "process/group_tether.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

namespace brood::detail {

// Closing either end of a pipe is an I/O event on the other, and the signal for such events can be any, to any group.
GroupTether::GroupTether(pid_t group) noexcept {
  std::array<int, 2> numbers{};
  if (pipe2(numbers.data(), O_CLOEXEC) != 0) return;
  ends_ = {Fd(numbers[0]), Fd(numbers[1])};
  for (const int end : numbers) {
    fcntl(end, F_SETOWN, -group);
    fcntl(end, F_SETSIG, SIGKILL);
    fcntl(end, F_SETFL, O_ASYNC);
  }
}

GroupTether::~GroupTether() {
  for (const auto& end : ends_) fcntl(end.get(), F_SETFL, 0);
}

}  // namespace brood::detail
