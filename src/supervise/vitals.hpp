#pragma once

#include <sys/types.h>

#include <brood/core/timer.hpp>

namespace brood::detail {

/// What the kernel says of a process. All zero for one that has gone.
struct Vitals {
  Duration cpu_time{};

  /// Whether the process holds a TCP connection that a client made to this port of its own.
  bool has_client_on(pid_t pid, std::uint16_t port);
  std::uint64_t resident_bytes = 0;
  /// A debugger such as gdb is attached.
  bool traced = false;

  static Vitals of(pid_t pid);
};

/// Whether the process holds a TCP connection that a client made to this port of its own.
bool has_client_on(pid_t pid, std::uint16_t port);

}  // namespace brood::detail
