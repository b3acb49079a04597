#pragma once

#include <brood/process/child_process.hpp>

#include "core/fd_watcher.hpp"
#include "process/launcher.hpp"

namespace brood::detail {

/// A launched process, until it has been reaped. It waits through its own pidfd, so it needs no SIGCHLD handler
/// and never takes the status of another's child.
class Process {
 public:
  explicit Process(const LaunchPlan& plan);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// One that still runs is killed, unless it was left alone.
  ~Process();

  [[nodiscard]] pid_t pid() const noexcept { return pid_; }
  [[nodiscard]] const std::optional<ExitStatus>& status() const noexcept { return status_; }

  Task<ExitStatus> exited();
  /// Whether it runs, or any of the group that it leads.
  bool has_survivors();
  /// False if it has exited.
  bool signal(int number) const;
  /// Signals it, its group and the descendants that can be found, then kills those still there after `grace`.
  Task<> end(int number, Duration grace);

  void set_left_alone(bool left_alone) noexcept { left_alone_ = left_alone; }
  void set_referenced(bool referenced) noexcept { watcher_->set_referenced(referenced); }

 private:
  bool try_reap();
  [[nodiscard]] bool owns_group() const noexcept;
  void signal_tree(int number, std::vector<Fd>& descendants) const;
  Task<> tree_gone(const std::vector<Fd>& descendants);
  void abandon() noexcept;

  pid_t pid_ = 0;
  Fd pidfd_;
  std::optional<FdWatcher> watcher_;
  std::optional<ExitStatus> status_;
  bool leads_group_;
  bool left_alone_ = false;
};

}  // namespace brood::detail
