#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include <brood/base/function.hpp>

namespace brood::app {

/// A supervisor that is to run in a process of its own.
struct GuardedApp {
  std::string name;
  /// Calls `ready` once the app has come up. Returns when it has been stopped: false if a worker had to be killed.
  Function<bool(bool after_crash, const Function<void()>& ready)> supervise;
};

/// Forks a process for each, so call it before there is a loop or a thread. This process passes signals on and reaps
/// orphans, as the first process of a container must. One that fails before it is ready costs the others nothing. One
/// of several that crashes later is started again; a lone one's crash is left to whoever started this process.
///
/// Once all are ready or have failed, it calls `all_ready` unless all have failed, and with `detach` it returns then.
/// It gives 1 if any has failed. It returns in each child too, with that one's exit code.
int guard_supervisors(const std::vector<GuardedApp>& apps, bool detach, const Function<void()>& all_ready);

/// The exit code by which a supervisor tells its guardian how it ended.
int exit_code_for_guardian(bool was_orderly) noexcept;

/// Tells the guardian that another process now supervises this one's app.
void name_successor(pid_t guardian, pid_t successor) noexcept;

// Whoever started a supervisor in the foreground, such as a shell, takes its exit for the app's. So after an upgrade
// that process stays, as its successor's guardian.

/// For a supervisor that may come to that. Call it before there is a thread.
void prepare_to_guard() noexcept;
/// Runs `program guard` in this process, so as to be rid of its threads and of the old binary.
int become_guardian(const std::string& program, const std::string& app, pid_t supervisor);
/// What that command does.
int guard_running_supervisor(const std::string& app, pid_t supervisor);

}  // namespace brood::app
