#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <brood/io/file.hpp>

#include "io/file_device.hpp"
#include "io/pairs.hpp"

namespace brood {
namespace {

bool is_abandoned_named_pipe(int fd) {
  struct statfs home{};
  pollfd hang_up{fd, 0, 0};
  return fstatfs(fd, &home) == 0 && home.f_type != PIPEFS_MAGIC && poll(&hang_up, 1, 0) > 0;
}

// The non-blocking flag belongs to everyone who shares a pipe or terminal, and would break their reads and
// writes. Opening it afresh gives this process a flag of its own.
Stream standard_stream(int number, int access) {
  struct stat status{};
  const bool is_terminal = isatty(number) != 0;
  if (fstat(number, &status) == 0 && (S_ISFIFO(status.st_mode) || is_terminal)) {
    Fd own = detail::reopen(number, access | O_NONBLOCK);
    // One that was opened after the last writer had left is never told so, but then no read can block.
    if (access == O_RDONLY && is_abandoned_named_pipe(number))
      return Stream(std::make_shared<detail::FileDevice>(Fd::copy_of(number)));
    if (own) return Stream(std::move(own));
  }
  if (S_ISREG(status.st_mode) || (S_ISCHR(status.st_mode) && !is_terminal))
    return Stream(std::make_shared<detail::FileDevice>(Fd::copy_of(number), detail::FileDevice::Writing::at_once));
  return Stream(Fd::copy_of(number));
}

}  // namespace

Stream standard_input() { return standard_stream(STDIN_FILENO, O_RDONLY); }

Stream standard_output() { return standard_stream(STDOUT_FILENO, O_WRONLY); }

Stream standard_error() { return standard_stream(STDERR_FILENO, O_WRONLY); }

}  // namespace brood
