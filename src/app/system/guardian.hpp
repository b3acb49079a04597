#pragma once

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
/// orphans, as the first process of a container must. If one fails before it is ready, the others are stopped. One of
/// several that crashes later is started again; a lone one's crash is left to whoever started this process.
///
/// Once all are ready it calls `all_ready`, and with `detach` returns 0. Otherwise it gives 1 if any has failed. It
/// returns in each child too, with that one's exit code.
int guard_supervisors(const std::vector<GuardedApp>& apps, bool detach, const Function<void()>& all_ready);

}  // namespace brood::app
