#include "process/process_handle.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <mutex>

#include "process/process_tree.hpp"

namespace brood::detail {
namespace {

bool signal_pidfd(const Fd& pidfd, int number) {
  return syscall(SYS_pidfd_send_signal, pidfd.get(), number, nullptr, 0) == 0;
}

/// `si_pid` is 0 if the child still runs, and -1 if it is no longer ours to wait for.
siginfo_t wait_for_pidfd(const Fd& pidfd, int flags) {
  siginfo_t info{};
  while (waitid(P_PIDFD, static_cast<id_t>(pidfd.get()), &info, WEXITED | flags) != 0) {
    if (errno == EINTR) continue;
    info.si_pid = errno == EAGAIN ? 0 : -1;
    break;
  }
  return info;
}

struct Stray {
  Fd pidfd;
  std::unique_ptr<GroupTether> tether;
};

/// Children that outlived their handles. Each later launch, on any thread, reaps those that have exited.
void reap_strays(Stray newcomer = {}) {
  static constinit std::mutex mutex;
  static auto* const strays = new std::vector<Stray>;
  const std::scoped_lock lock(mutex);
  std::erase_if(*strays, [](const Stray& stray) { return wait_for_pidfd(stray.pidfd, WNOHANG).si_pid != 0; });
  if (newcomer.pidfd) strays->push_back(std::move(newcomer));
}

}  // namespace

ProcessHandle::ProcessHandle(const LaunchPlan& plan) : leads_group_(plan.new_group || plan.new_session) {
  reap_strays();
  auto child = launch(plan);
  pid_ = child.pid;
  pidfd_ = std::move(child.pidfd);
  if (plan.new_group && plan.die_with_parent) tether_ = std::make_unique<GroupTether>(pid_);
}

void ProcessHandle::close_pidfd() noexcept {
  pidfd_.close();
  if (tether_ && kill(-pid_, 0) != 0) tether_.reset();
}

ProcessHandle::~ProcessHandle() {
  if (!status_) reap_strays({std::move(pidfd_), std::move(tether_)});
}

bool ProcessHandle::try_reap() noexcept {
  if (status_) return true;
  const auto info = wait_for_pidfd(pidfd_, WNOHANG);
  if (info.si_pid == 0) return false;
  // A host that ignores SIGCHLD, or waits for any child, has taken the status. Neither field is then set.
  status_.emplace();
  if (info.si_pid > 0) (info.si_code == CLD_EXITED ? status_->code : status_->signal) = info.si_status;
  return true;
}

bool ProcessHandle::signal(int number) const {
  if (status_) return false;
  if (signal_pidfd(pidfd_, number)) return true;
  if (errno == ESRCH) return false;
  throw last_error("signal", "a child");
}

// Once the leader is reaped, a process that has its number is a stranger, and so is that group.
bool ProcessHandle::owns_group() const noexcept {
  return leads_group_ && (!status_ || (kill(pid_, 0) != 0 && errno == ESRCH));
}

void ProcessHandle::signal_tree(int number, std::vector<Fd>& descendants) const {
  // Found first, because they cannot be traced once their parents have died.
  const auto found = status_ ? std::vector<pid_t>() : descendants_of(pid_);
  if (owns_group()) kill(-pid_, number);
  // Only after that, or one that is just leaving the group would be missed both ways.
  for (const pid_t descendant : found) {
    if (leads_group_ && getpgid(descendant) == pid_) continue;
    if (Fd pidfd{static_cast<int>(syscall(SYS_pidfd_open, descendant, 0))}) descendants.push_back(std::move(pidfd));
  }
  // A stopped process acts on no signal but SIGKILL until it is continued.
  for (const int each : {number, SIGCONT}) {
    if (!status_ && (!leads_group_ || getpgid(pid_) != pid_)) signal_pidfd(pidfd_, each);
    for (const auto& descendant : descendants) signal_pidfd(descendant, each);
  }
  if (owns_group()) kill(-pid_, SIGCONT);
}

bool ProcessHandle::has_live_group() const { return owns_group() && group_has_live_member(pid_); }

void ProcessHandle::kill_now() noexcept {
  std::vector<Fd> descendants;
  signal_tree(SIGKILL, descendants);
  siginfo_t ignored{};
  if (!status_) waitid(P_PID, static_cast<id_t>(pid_), &ignored, WEXITED | WNOWAIT);  // The pidfd may be non-blocking.
  try_reap();
}

}  // namespace brood::detail
