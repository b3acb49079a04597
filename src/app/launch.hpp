#pragma once

#include "app/config/app_source.hpp"

namespace brood::app {

/// Runs a supervisor for each app that the source asks for, and gives the command's exit code. It may fork, so call
/// it before there is a loop or a thread.
int launch_apps(const AppSource& source);

}  // namespace brood::app
