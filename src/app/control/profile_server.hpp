#pragma once

#include "app/control/control_request.hpp"
#include "supervise/supervisor.hpp"

namespace brood::app {

/// Has a Node worker profile itself. The client gets a first result, `{slot, pid}`, with a socket on which the worker
/// writes the profile, so that it never passes through the supervisor. This finishes when all of it has been written.
Task<> serve_profile(Channel& client, const ControlRequest& request, detail::Supervisor& supervisor);

}  // namespace brood::app
