#include "app/system/guardian.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <optional>

#include <brood/base/error.hpp>
#include <brood/base/fd.hpp>
#include <brood/core/signal.hpp>
#include <brood/core/timer.hpp>

namespace brood::app {
namespace {

using std::chrono::milliseconds;

/// A supervisor's exit code after a stop at which it killed a worker. Any other but 0 is a crash.
constexpr int stopped_by_force = 3;

constexpr milliseconds first_restart_delay{100};
constexpr milliseconds longest_restart_delay{5000};
/// One that has lasted this long starts again from the first delay.
constexpr std::chrono::seconds steady_uptime{30};

/// Real-time signals queue, so none is lost when several apps come up at once.
int ready_signal() { return SIGRTMIN; }

void leave_terminal() {
  const Fd null(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null.get(), standard);
}

/// A reader that has stalled costs the line, not the supervision.
void tell_operator(std::string_view line) {
  pollfd output{.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
  if (poll(&output, 1, 0) > 0) (void)std::fputs(fmt::format("brood: {}\n", line).c_str(), stderr);
}

class Guardian {
 public:
  Guardian(const std::vector<GuardedApp>& apps, bool detach) : detach_(detach) {
    for (const auto& app : apps) children_.push_back({.app = &app});
    sigemptyset(&signals_);
    for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, ready_signal()})
      sigaddset(&signals_, signal);
    pthread_sigmask(SIG_BLOCK, &signals_, &mask_before_);
    (void)std::signal(SIGCHLD, SIG_DFL);
  }

  int run(const Function<void()>& all_ready) {
    bool has_announced = false;
    while (std::ranges::any_of(children_, [](const Child& child) { return child.pid != 0 || child.due; })) {
      for (auto& child : children_) {
        if (child.due && *child.due <= Clock::now() && fork_child(child)) return become_supervisor(child);
      }
      handle_next_signal();
      if (has_announced || stopping_ || !std::ranges::all_of(children_, &Child::has_come_up)) continue;
      has_announced = true;
      all_ready();
      if (detach_) return 0;
    }
    return detach_ || has_failed_ ? 1 : 0;
  }

 private:
  struct Child {
    const GuardedApp* app;
    pid_t pid = 0;
    /// When to start it, while it waits for that.
    std::optional<Clock::time_point> due = Clock::now();
    Clock::time_point started{};
    milliseconds restart_delay{0};
    bool is_ready = false;
    /// Even if it has crashed since.
    bool has_come_up = false;
  };

  /// True in the new process.
  static bool fork_child(Child& child) {
    const pid_t pid = ::fork();
    if (pid < 0 && !child.has_come_up) throw last_error("start", "a supervisor");
    child.started = Clock::now();
    child.due.reset();
    if (pid < 0) restart_later(child, "could not be forked");
    child.pid = std::max(pid, 0);
    return pid == 0;
  }

  [[nodiscard]] int become_supervisor(const Child& child) const {
    if (detach_) {
      setsid();
    } else {
      setpgid(0, 0);  // Ctrl-C must arrive once, through the guardian.
      prctl(PR_SET_PDEATHSIG, SIGTERM);
    }
    pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
    const bool orderly = child.app->supervise(child.has_come_up, [this] {
      if (detach_) leave_terminal();
      if (getppid() == own_pid_) sigqueue(own_pid_, ready_signal(), {});
    });
    return orderly ? 0 : stopped_by_force;
  }

  /// Or returns when a start is due.
  void handle_next_signal() {
    auto wake = Clock::now() + std::chrono::hours(1);
    for (const auto& child : children_) wake = std::min(wake, child.due.value_or(wake));
    const auto wait = std::max(wake - Clock::now(), Clock::duration::zero());
    constexpr std::chrono::seconds second{1};
    const timespec limit{.tv_sec = wait / second, .tv_nsec = Duration(wait % second).count()};
    siginfo_t info{};
    const int signal = sigtimedwait(&signals_, &info, &limit);
    if (signal == SIGCHLD) reap();
    if (signal == SIGINT || signal == SIGTERM) stop_all(signal);
    if (signal == SIGUSR1 || signal == SIGUSR2)
      tell_operator(signal_name(signal) + " is ignored; send it to a worker's own pid");
    for (auto& child : children_) {
      // One that is still starting may have no handler yet.
      if (signal == SIGHUP && child.is_ready) kill(child.pid, signal);
      if (signal == ready_signal() && child.pid != 0 && child.pid == info.si_pid)
        child.has_come_up = child.is_ready = true;
    }
  }

  void stop_all(int signal) {
    stopping_ = true;
    for (auto& child : children_) {
      has_failed_ |= std::exchange(child.due, std::nullopt).has_value();
      if (child.pid != 0) kill(child.pid, signal);
    }
  }

  void reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      const auto child = std::ranges::find(children_, pid, &Child::pid);
      if (child != children_.end()) on_exit(*child, status);
    }
  }

  void on_exit(Child& child, int status) {
    child.pid = 0;
    child.is_ready = false;
    const bool was_stopped = WIFEXITED(status) && (status == 0 || WEXITSTATUS(status) == stopped_by_force);
    const auto ending = WIFEXITED(status) ? fmt::format("exited with code {}", WEXITSTATUS(status))
                                          : "was killed by " + signal_name(WTERMSIG(status));
    if (!was_stopped && child.has_come_up && !stopping_ && !detach_ && children_.size() > 1) {
      restart_later(child, ending);
      return;
    }
    has_failed_ |= status != 0;
    if (stopping_) return;
    if (WIFSIGNALED(status)) tell_operator(fmt::format("the supervisor of {} {}", child.app->name, ending));
    if (!child.has_come_up || !was_stopped) stop_all(SIGTERM);
  }

  static void restart_later(Child& child, std::string_view ending) {
    if (Clock::now() - child.started >= steady_uptime) child.restart_delay = {};
    child.restart_delay = std::clamp(child.restart_delay * 2, first_restart_delay, longest_restart_delay);
    child.due = Clock::now() + child.restart_delay;
    tell_operator(fmt::format("the supervisor of {} {}; starting it again in {} ms", child.app->name, ending,
                              child.restart_delay.count()));
  }

  bool detach_;
  pid_t own_pid_ = getpid();
  sigset_t signals_{};
  sigset_t mask_before_{};
  std::vector<Child> children_;
  bool has_failed_ = false;
  bool stopping_ = false;
};

}  // namespace

int guard_supervisors(const std::vector<GuardedApp>& apps, bool detach, const Function<void()>& all_ready) {
  return Guardian(apps, detach).run(all_ready);
}

}  // namespace brood::app
