#pragma once

#include <brood/core/condition.hpp>
#include <brood/core/task.hpp>

#include "core/uv_handle.hpp"

namespace brood::detail {

/// Waits until a descriptor is ready, and makes it non-blocking. It keeps the loop alive only while someone
/// waits. Close it before the descriptor.
class FdWatcher {
 public:
  explicit FdWatcher(int fd);

  /// Each also finishes on an error or a hang-up, and after `close`.
  Task<> readable() { return wait(reading_); }
  Task<> writable() { return wait(writing_); }

  /// Whether a waiting reader keeps the loop alive. A waiting writer always does: it has data to deliver.
  void set_referenced(bool referenced) noexcept;
  void close() noexcept;

 private:
  struct Direction {
    int event;
    Condition ready{};
    int waiters = 0;
  };

  Task<> wait(Direction& direction);
  void arm(int events);
  void update_reference() noexcept;
  void on_ready(int status, int events);

  UvHandle<uv_poll_t> handle_;
  Direction reading_{UV_READABLE};
  Direction writing_{UV_WRITABLE};
  int armed_ = 0;
  bool referenced_ = true;
};

/// Whether a descriptor has something to read at this moment.
[[nodiscard]] bool is_readable(int fd) noexcept;

}  // namespace brood::detail
