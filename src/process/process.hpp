#pragma once

#include "core/fd_watcher.hpp"
#include "process/process_handle.hpp"

namespace brood::detail {

/// A launched process on a loop, until it has been reaped.
class Process {
 public:
  explicit Process(const LaunchPlan& plan);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// One that still runs is killed, unless it was left alone.
  ~Process();

  [[nodiscard]] pid_t pid() const noexcept { return handle_.pid(); }
  [[nodiscard]] const std::optional<ExitStatus>& status() const noexcept { return handle_.status(); }

  Task<ExitStatus> exited();
  /// Whether it runs, or any of the group that it leads.
  bool has_survivors();
  /// False if it has exited.
  bool signal(int number) const { return handle_.signal(number); }
  /// Signals it, its group and the descendants that can be found, then kills those still there after `grace`.
  Task<> end(int number, Duration grace);

  void set_left_alone(bool left_alone) noexcept { left_alone_ = left_alone; }
  void set_referenced(bool referenced) noexcept { watcher_->set_referenced(referenced); }

 private:
  bool try_reap();
  Task<> tree_gone(const std::vector<Fd>& descendants);

  ProcessHandle handle_;
  std::optional<FdWatcher> watcher_;
  bool left_alone_ = false;
};

}  // namespace brood::detail
