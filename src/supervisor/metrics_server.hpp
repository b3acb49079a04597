#pragma once

#include <brood/http/server.hpp>

#include "supervisor/running_app.hpp"

namespace brood::supervisor {

/// Serves /metrics, /health and /workers/N/PATH. The app must outlive the server.
Task<http::Server> serve_metrics(Address address, RunningApp& app);

}  // namespace brood::supervisor
