#pragma once

#include "supervisor/running_app.hpp"

namespace brood::supervisor {

/// Answers the commands that come to an app's control socket. A request is `{command, ...}` as a line of JSON, and
/// an answer is `{result}` or `{error}`. A client that leaves does not cancel what it asked for.
Task<> serve_control(Listener listener, RunningApp& app);

}  // namespace brood::supervisor
