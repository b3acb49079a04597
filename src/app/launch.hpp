#pragma once

#include "app/system/app_launch.hpp"

// The ways in which a process becomes a supervisor. Each gives the command's exit code. They may fork, so call them
// before there is a loop or a thread.

namespace brood::app {

/// Runs a supervisor for each app that the source asks for.
int launch_apps(const AppSource& source, OptionParser parse_options);

/// Detaches the app of that record again. With `keeps_schedule`, a job that has one waits for its time.
int revive_app(const std::filesystem::path& record_file, bool keeps_schedule, OptionParser parse_options);

/// Takes an app over from the supervisor at the other end of `link`. With `as_orphan` a child of this process does, and
/// this one returns at once.
int succeed_supervisor(int link, bool as_orphan, OptionParser parse_options);

}  // namespace brood::app
