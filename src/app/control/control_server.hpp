#pragma once

#include "app/control/control_listener.hpp"
#include "app/control/managed_app.hpp"

namespace brood::app {

/// Answers the requests that come to an app's control socket. A client that leaves does not cancel what it asked for.
Task<> serve_control(ControlListener& listener, ManagedApp& app);

}  // namespace brood::app
