#pragma once

#include "app/config/app_config.hpp"
#include "app/logs/app_log.hpp"

namespace brood::app {

/// Runs what comes before the server in a start script, if anything does, as its workers would be run. Its output goes
/// to the log, and the end of it into the `Error` if it fails.
Task<> run_build_step(AppConfig config, AppLog& log);

}  // namespace brood::app
