#include "process/launcher.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <brood/base/error.hpp>

#include "base/signal_block.hpp"
#include "process/lasting_thread.hpp"
#include "process/program_path.hpp"

// glibc's other name for clone. ThreadSanitizer takes over the usual one and treats it as a fork.
extern "C" int raw_clone(int (*)(void*), void*, int, void*, ...) asm("__clone");

// The child runs on a stack that no sanitizer knows, in memory that it shares with the parent.
#define BROOD_IN_CHILD __attribute__((no_sanitize("address", "thread", "undefined")))

namespace brood::detail {
namespace {

enum class Step : std::uint8_t { none, group, stdio, cwd, gid, uid, exec };

/// All that the child needs, as plain pointers: it may not allocate or take a lock.
struct ChildSetup {
  const char* const* paths;
  /// The slot before the first is spare, for running a script that has no `#!` line.
  const char** argv;
  const char* const* envp;
  const char* cwd;
  int* fds;
  int fd_count;
  long uid;
  long gid;
  bool new_session;
  bool new_group;
  bool leaves_terminal;
  int terminal;
  /// Zero unless the child is to die with it.
  pid_t parent;

  Step failed_step;
  int error;
};

BROOD_IN_CHILD void reset_signals() {
  // A zeroed kernel sigaction is SIG_DFL, and a zeroed mask blocks nothing.
  const unsigned long zeros[4] = {};  // NOLINT(modernize-avoid-c-arrays)
  for (int number = 1; number < NSIG; ++number) syscall(SYS_rt_sigaction, number, zeros, nullptr, NSIG / 8);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, zeros, nullptr, NSIG / 8);
}

/// A group in the background that prompts on its terminal is stopped for ever. Without one, the prompt fails.
BROOD_IN_CHILD void leave_terminal() {
  const long terminal = syscall(SYS_openat, AT_FDCWD, "/dev/tty", O_RDONLY | O_NONBLOCK);
  if (terminal < 0) return;
  syscall(SYS_ioctl, terminal, TIOCNOTTY);
  syscall(SYS_close, terminal);
}

BROOD_IN_CHILD bool arrange_descriptors(int* fds, int count) {
  // First move the sources out of the range that is about to be overwritten.
  for (int number = 0; number < count; ++number) {
    if (fds[number] < 0 || fds[number] >= count) continue;
    fds[number] = static_cast<int>(syscall(SYS_fcntl, fds[number], F_DUPFD, count));
    if (fds[number] < 0) return false;
  }
  for (int number = 0; number < count; ++number) {
    if (fds[number] < 0) {
      syscall(SYS_close, number);
    } else if (syscall(SYS_dup3, fds[number], number, 0) < 0) {
      return false;
    }
  }
  return syscall(SYS_close_range, count, ~0U, 0) == 0;
}

BROOD_IN_CHILD void execute(ChildSetup& setup) {
  int most_telling = ENOENT;
  for (const char* const* path = setup.paths; *path != nullptr; ++path) {
    syscall(SYS_execve, *path, setup.argv, setup.envp);
    if (errno == ENOEXEC) {
      setup.argv[-1] = "/bin/sh";
      setup.argv[0] = *path;
      syscall(SYS_execve, setup.argv[-1], setup.argv - 1, setup.envp);
      return;
    }
    if (errno != ENOENT && errno != ENOTDIR && errno != EACCES) return;
    if (errno == EACCES) most_telling = EACCES;
  }
  errno = most_telling;
}

// Raw system calls throughout: glibc's setuid would try to reach the parent's threads.
BROOD_IN_CHILD Step become_program(ChildSetup& setup) {
  if (setup.new_session ? syscall(SYS_setsid) < 0 : setup.new_group && syscall(SYS_setpgid, 0, 0) < 0)
    return Step::group;
  if (setup.leaves_terminal) leave_terminal();
  if (setup.terminal >= 0 && syscall(SYS_ioctl, setup.terminal, TIOCSCTTY, 0) < 0) return Step::group;
  if (!arrange_descriptors(setup.fds, setup.fd_count)) return Step::stdio;
  if (setup.cwd[0] != '\0' && syscall(SYS_chdir, setup.cwd) < 0) return Step::cwd;
  // Only a privileged process can drop groups, and only one could have gained a different user's.
  if ((setup.uid >= 0 || setup.gid >= 0) && syscall(SYS_setgroups, 0, nullptr) < 0 && errno != EPERM) return Step::gid;
  if (setup.gid >= 0 && syscall(SYS_setgid, setup.gid) < 0) return Step::gid;
  if (setup.uid >= 0 && syscall(SYS_setuid, setup.uid) < 0) return Step::uid;
  if (setup.parent != 0) {
    // After the change of user, which would clear it.
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (syscall(SYS_getppid) != setup.parent) syscall(SYS_exit, 127);
  }
  reset_signals();
  execute(setup);
  return Step::exec;
}

BROOD_IN_CHILD int child_main(void* argument) {
  auto& setup = *static_cast<ChildSetup*>(argument);
  setup.failed_step = become_program(setup);
  setup.error = errno;
  return 127;
}

Launched clone_child(ChildSetup& setup) {
  alignas(16) std::array<char, std::size_t{16} << 10> stack;  // NOLINT(*-member-init): the parent sleeps meanwhile.
  // The host's handlers must not run in the child, where they would change the parent's memory.
  const SignalBlock until_reset;
  // A change of user marks the memory, which is still ours, as not dumpable.
  const int dumpable = setup.uid >= 0 || setup.gid >= 0 ? prctl(PR_GET_DUMPABLE) : 0;
  int pidfd = -1;
  const pid_t pid = raw_clone(child_main, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | CLONE_PIDFD | SIGCHLD,
                              &setup, &pidfd);
  if (pid < 0) setup.error = errno;
  if (dumpable == 1) prctl(PR_SET_DUMPABLE, 1);
  return {pid, Fd(pid < 0 ? -1 : pidfd)};
}

/// Asked once, since the parent waits for each call that its child makes.
bool has_terminal() {
  static const auto found = static_cast<bool>(Fd(open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC)));
  return found;
}

void append_pointers(std::vector<const char*>& pointers, const std::vector<std::string>& strings) {
  for (const auto& text : strings) pointers.push_back(text.c_str());
  pointers.push_back(nullptr);
}

std::string subject_of_failure(const LaunchPlan& plan, Step step) {
  switch (step) {
    case Step::group: return plan.program + ": starting its process group";
    case Step::stdio: return plan.program + ": passing its descriptors";
    case Step::cwd: return fmt::format("{}: entering its cwd {}", plan.program, plan.cwd);
    case Step::gid: return plan.program + ": setting its gid";
    case Step::uid: return plan.program + ": setting its uid";
    default: return plan.program;
  }
}

void refuse_nul(const LaunchPlan& plan) {
  const auto has_nul = [](const std::string& text) { return text.find('\0') != std::string::npos; };
  if (has_nul(plan.program) || has_nul(plan.cwd) || std::ranges::any_of(plan.argv, has_nul)) {
    throw Error(std::errc::invalid_argument, "spawn", plan.program.substr(0, plan.program.find('\0')),
                "a path or an argument holds a NUL, which would cut it short");
  }
}

}  // namespace

Launched launch(const LaunchPlan& plan) {
  refuse_nul(plan);
  const auto candidates = candidate_paths(plan.program, plan.search_path);
  std::vector<const char*> paths;
  std::vector<const char*> argv(1);
  std::vector<const char*> envp;
  append_pointers(paths, candidates);
  append_pointers(argv, plan.argv);
  append_pointers(envp, plan.env);
  auto fds = plan.fds;
  ChildSetup setup{.paths = paths.data(),
                   .argv = argv.data() + 1,
                   .envp = envp.data(),
                   .cwd = plan.cwd.c_str(),
                   .fds = fds.data(),
                   .fd_count = static_cast<int>(fds.size()),
                   .uid = plan.uid ? long{*plan.uid} : -1,
                   .gid = plan.gid ? long{*plan.gid} : -1,
                   .new_session = plan.new_session,
                   .new_group = plan.new_group,
                   .leaves_terminal = plan.new_group && !plan.new_session && has_terminal(),
                   .terminal = plan.terminal,
                   .parent = plan.die_with_parent ? getpid() : 0,
                   .failed_step = Step::none,
                   .error = 0};

  Launched child{};
  // The parent-death signal comes when the launching thread ends, so that thread must last.
  if (plan.die_with_parent && gettid() != getpid()) {
    run_on_lasting_thread([&] { child = clone_child(setup); });
  } else {
    child = clone_child(setup);
  }
  if (child.pid >= 0 && setup.failed_step == Step::none) return child;
  if (child.pid >= 0) {
    siginfo_t ignored{};
    while (waitid(P_PIDFD, static_cast<id_t>(child.pidfd.get()), &ignored, WEXITED) != 0 && errno == EINTR) {
    }
  }
  throw Error(static_cast<std::errc>(setup.error), "spawn", subject_of_failure(plan, setup.failed_step));
}

}  // namespace brood::detail
