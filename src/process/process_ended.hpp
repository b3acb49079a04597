#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <brood/base/fd.hpp>

#include "core/fd_watcher.hpp"

namespace brood::detail {

/// Finishes when any process has ended, a child or not. It reaps nothing.
inline Task<> process_ended(pid_t pid) {
  const Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!process) co_return;
  FdWatcher watcher(process.get());
  co_await watcher.readable();
}

}  // namespace brood::detail
