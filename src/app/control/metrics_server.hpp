#pragma once

#include <brood/http/server.hpp>

#include "app/control/managed_app.hpp"

namespace brood::app {

/// Serves /metrics, /health and /workers/N/PATH. The app must outlive it.
struct MetricsServer {
  MetricsServer(Listener listener, ManagedApp& app);

  /// The listener's, for a successor.
  int fd;
  http::Server server;
};

}  // namespace brood::app
