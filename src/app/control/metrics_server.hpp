#pragma once

#include <brood/http/server.hpp>

#include "app/control/managed_app.hpp"

namespace brood::app {

/// Serves /metrics, /health and /workers/N/PATH. The app must outlive the server.
Task<http::Server> serve_metrics(Address address, ManagedApp& app);

}  // namespace brood::app
