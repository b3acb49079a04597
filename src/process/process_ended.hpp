#pragma once

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <brood/base/fd.hpp>
#include <brood/process/child_process.hpp>

#include "core/fd_watcher.hpp"

namespace brood::detail {

/// Finishes when any process has ended, a child or not. It reaps nothing.
inline Task<> process_ended(pid_t pid) {
  const Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!process) co_return;
  FdWatcher watcher(process.get());
  co_await watcher.readable();
}

/// For a child that the library did not launch.
inline ExitStatus from_wait_status(int status) noexcept {
  if (WIFEXITED(status)) return {.code = WEXITSTATUS(status)};
  return {.signal = WTERMSIG(status)};
}

}  // namespace brood::detail
