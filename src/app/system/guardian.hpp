#pragma once

#include <vector>

#include <brood/base/function.hpp>

namespace brood::app {

/// Runs a supervisor and gives its exit code. It calls `ready` once its app has come up.
using SupervisorMain = Function<int(const Function<void()>& ready)>;

/// Forks a process for each, so call it before there is a loop or a thread. This process passes signals on and reaps
/// orphans, as the first process of a container must. If one fails before it is ready, the others are stopped.
///
/// Once all are ready it calls `all_ready`, and with `detach` returns 0. Otherwise it gives the worst exit code.
int guard_supervisors(const std::vector<SupervisorMain>& supervisors, bool detach, const Function<void()>& all_ready);

}  // namespace brood::app
