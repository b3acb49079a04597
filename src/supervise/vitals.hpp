#pragma once

#include <sys/types.h>

#include <brood/core/timer.hpp>

namespace brood::detail {

/// What the kernel says of a process. All zero for one that has gone.
struct Vitals {
  Duration cpu_time{};
  std::uint64_t resident_bytes = 0;
  /// A debugger such as gdb is attached.
  bool traced = false;

  static Vitals of(pid_t pid);
};

}  // namespace brood::detail
