#include "app/system/guardian.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include <brood/base/error.hpp>
#include <brood/base/fd.hpp>

namespace brood::app {
namespace {

/// Real-time signals queue, so none is lost when several apps come up at once.
int ready_signal() { return SIGRTMIN; }

void leave_terminal() {
  const Fd null(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null.get(), standard);
}

int become_supervisor(const SupervisorMain& supervisor, pid_t guardian, bool detach) {
  if (detach) {
    setsid();
  } else {
    setpgid(0, 0);  // Ctrl-C must arrive once, through the guardian.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
  }
  return supervisor([&] {
    if (detach) leave_terminal();
    if (getppid() == guardian) sigqueue(guardian, ready_signal(), {});
  });
}

class Guardian {
 public:
  void add(pid_t pid) { is_ready_[pid] = false; }

  int watch(const sigset_t& signals, bool detach, const Function<void()>& all_ready) {
    for (auto unready = is_ready_.size(); !is_ready_.empty();) {
      siginfo_t info{};
      const int signal = sigwaitinfo(&signals, &info);
      if (signal == SIGCHLD) {
        reap();
      } else if (signal == ready_signal() && is_ready_.contains(info.si_pid)) {
        is_ready_[info.si_pid] = true;
        if (--unready > 0 || stopping_) continue;
        all_ready();
        if (detach) return 0;
      } else if (signal > 0 && signal != ready_signal()) {
        pass_on(signal);
      }
    }
    return detach ? std::max(worst_, 1) : worst_;
  }

 private:
  void pass_on(int signal) {
    stopping_ |= signal != SIGHUP;
    for (const auto& [pid, ready] : is_ready_) kill(pid, signal);
  }

  void reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      const auto supervisor = is_ready_.extract(pid);
      if (!supervisor) continue;
      worst_ = std::max(worst_, WIFEXITED(status) ? WEXITSTATUS(status) : 1);
      if (!supervisor.mapped() && !stopping_) pass_on(SIGTERM);
    }
  }

  std::map<pid_t, bool> is_ready_;
  int worst_ = 0;
  bool stopping_ = false;
};

}  // namespace

int guard_supervisors(const std::vector<SupervisorMain>& supervisors, bool detach, const Function<void()>& all_ready) {
  sigset_t signals{};
  sigset_t before{};
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, ready_signal()}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  (void)std::signal(SIGCHLD, SIG_DFL);
  const pid_t self = getpid();
  Guardian guardian;
  for (const auto& supervisor : supervisors) {
    const pid_t pid = ::fork();
    if (pid < 0) throw last_error("start", "a supervisor");
    if (pid == 0) {
      pthread_sigmask(SIG_SETMASK, &before, nullptr);
      return become_supervisor(supervisor, self, detach);
    }
    guardian.add(pid);
  }
  return guardian.watch(signals, detach, all_ready);
}

}  // namespace brood::app
