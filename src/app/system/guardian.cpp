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

#include "app/logs/log_format.hpp"
#include "process/process_ended.hpp"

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
/// Its value is the pid of the sender's successor.
int successor_signal() { return SIGRTMIN + 1; }

sigset_t signal_set(std::initializer_list<int> signals) noexcept {
  sigset_t set{};
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

sigset_t guardians_signals() noexcept {
  return signal_set({SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, ready_signal(), successor_signal()});
}

void leave_terminal() {
  const Fd null(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null.get(), standard);
}

/// A reader that has stalled costs the line, not the supervision.
void tell_operator(std::string_view line) {
  pollfd output{.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
  if (poll(&output, 1, 0) > 0) (void)std::fputs(own_line(line).c_str(), stderr);
}

class Guardian {
 public:
  Guardian(const std::vector<GuardedApp>& apps, bool detach) : detach_(detach) {
    for (const auto& app : apps) children_.push_back({.app = &app});
    // A supervisor's successor is its child, and must become ours.
    if (!detach) prctl(PR_SET_CHILD_SUBREAPER, 1);
    pthread_sigmask(SIG_BLOCK, &signals_, &mask_before_);
    (void)std::signal(SIGCHLD, SIG_DFL);
  }

  /// For the only app, if a child of this process supervises it already.
  void adopt(pid_t supervisor) {
    children_.front() = {
        .app = children_.front().app, .pid = supervisor, .due = {}, .is_ready = true, .has_come_up = true};
    reap();
  }

  int run(const Function<void()>& all_ready) {
    bool has_announced = false;
    while (std::ranges::any_of(children_, [](const Child& child) { return child.pid != 0 || child.due; })) {
      for (auto& child : children_) {
        if (child.due && *child.due <= Clock::now() && fork_child(child)) return become_supervisor(child);
      }
      handle_next_signal();
      if (has_announced || stopping_ || std::ranges::any_of(children_, &Child::is_starting)) continue;
      has_announced = true;
      if (std::ranges::any_of(children_, &Child::has_come_up)) all_ready();
      if (detach_) break;
    }
    return has_failed_ || (detach_ && stopping_) ? 1 : 0;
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

    [[nodiscard]] bool is_starting() const noexcept { return !has_come_up && (pid != 0 || due); }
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
    return exit_code_for_guardian(orderly);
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
    take_news(signal, info);
    take_pending_news();
    if (signal == SIGCHLD) reap();
    if (signal == SIGINT || signal == SIGTERM) stop_all(signal);
    if (signal == SIGUSR1 || signal == SIGUSR2)
      tell_operator(signal_name(signal) + " is ignored; send it to a worker's own pid");
    for (auto& child : children_) {
      // One that is still starting may have no handler yet.
      if (signal == SIGHUP && child.is_ready) kill(child.pid, signal);
    }
  }

  void take_news(int signal, const siginfo_t& info) {
    for (auto& child : children_) {
      if (child.pid == 0 || child.pid != info.si_pid) continue;
      if (signal == ready_signal()) child.has_come_up = child.is_ready = true;
      if (signal == successor_signal() && info.si_value.sival_int > 0) child.pid = info.si_value.sival_int;
    }
  }

  /// Every other signal overtakes it, such as the SIGCHLD of a supervisor that has just sent some.
  void take_pending_news() {
    const auto news = signal_set({ready_signal(), successor_signal()});
    const timespec at_once{};
    siginfo_t info{};
    for (int signal = 0; (signal = sigtimedwait(&news, &info, &at_once)) > 0;) take_news(signal, info);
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
      take_pending_news();
      const auto child = std::ranges::find(children_, pid, &Child::pid);
      if (child != children_.end()) on_exit(*child, detail::from_wait_status(status));
    }
  }

  void on_exit(Child& child, const ExitStatus& status) {
    child.pid = 0;
    child.is_ready = false;
    const bool was_stopped = status.ok() || status.code == stopped_by_force;
    const auto ending = status.to_string();
    if (!was_stopped && child.has_come_up && !stopping_ && !detach_ && children_.size() > 1) {
      restart_later(child, ending);
      return;
    }
    has_failed_ |= !status.ok();
    if (!stopping_ && status.signal) tell_operator(fmt::format("the supervisor of {} {}", child.app->name, ending));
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
  sigset_t signals_ = guardians_signals();
  sigset_t mask_before_{};
  std::vector<Child> children_;
  bool has_failed_ = false;
  bool stopping_ = false;
};

}  // namespace

int guard_supervisors(const std::vector<GuardedApp>& apps, bool detach, const Function<void()>& all_ready) {
  return Guardian(apps, detach).run(all_ready);
}

int exit_code_for_guardian(bool was_orderly) noexcept { return was_orderly ? 0 : stopped_by_force; }

void name_successor(pid_t guardian, pid_t successor) noexcept {
  sigqueue(guardian, successor_signal(), {.sival_int = successor});
}

void prepare_to_guard() noexcept {
  const auto news = signal_set({successor_signal()});
  pthread_sigmask(SIG_BLOCK, &news, nullptr);
}

int become_guardian(const std::string& program, const std::string& app, pid_t supervisor) {
  const auto signals = guardians_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-vararg)
  execl(program.c_str(), program.c_str(), "guard", "--", app.c_str(), std::to_string(supervisor).c_str(), nullptr);
  return guard_running_supervisor(app, supervisor);
}

int guard_running_supervisor(const std::string& app, pid_t supervisor) {
  std::vector<GuardedApp> apps(1);
  apps.front().name = app;
  Guardian guardian(apps, false);
  guardian.adopt(supervisor);
  return guardian.run([] {});
}

}  // namespace brood::app
