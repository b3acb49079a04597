#pragma once

#include "supervisor/running_app.hpp"

namespace brood::supervisor {

/// Answers the requests that come to an app's control socket. A client that leaves does not cancel what it asked for.
Task<> serve_control(Listener listener, RunningApp& app);

}  // namespace brood::supervisor
