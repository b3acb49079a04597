#pragma once

#include <brood/process/child_process.hpp>

#include "process/group_tether.hpp"
#include "process/launcher.hpp"

namespace brood::detail {

/// A launched process, with no loop. It is waited for through its own pidfd, so it needs no SIGCHLD handler and never
/// takes the status of another's child.
class ProcessHandle {
 public:
  explicit ProcessHandle(const LaunchPlan& plan);
  ProcessHandle(const ProcessHandle&) = delete;
  ProcessHandle& operator=(const ProcessHandle&) = delete;
  /// One that still runs is left to, tethered if it was, and a later launch reaps it.
  ~ProcessHandle();

  [[nodiscard]] pid_t pid() const noexcept { return pid_; }
  /// Readable once it has exited.
  [[nodiscard]] int pidfd() const noexcept { return pidfd_.get(); }
  [[nodiscard]] const std::optional<ExitStatus>& status() const noexcept { return status_; }

  /// Whether it has a status now.
  bool try_reap() noexcept;
  /// For after it has been reaped, once nothing watches the descriptor.
  void close_pidfd() noexcept;

  /// False if it has exited.
  bool signal(int number) const;
  /// Signals it, its group and `descendants`, to which it adds those that can be found now.
  void signal_tree(int number, std::vector<Fd>& descendants) const;
  /// Whether any process runs in the group that it leads.
  [[nodiscard]] bool has_live_group() const;
  /// Kills its tree, and waits for it.
  void kill_now() noexcept;

 private:
  [[nodiscard]] bool owns_group() const noexcept;

  pid_t pid_ = 0;
  Fd pidfd_;
  std::optional<ExitStatus> status_;
  std::unique_ptr<GroupTether> tether_;
  bool leads_group_;
};

}  // namespace brood::detail
