#pragma once

#include "app/config/worker_program.hpp"

namespace brood::app {

/// The name of the state folder of an app that was given no name. It comes from the path that the app was started by,
/// links and all, so it stays the same from one release to the next.
///
/// Started without $PWD, the same app knows only its release's own path, and makes its store under that. If that is
/// its only store, it is adopted for good; if it is the newer of two, `warnings` gets a line.
std::string unnamed_state_of(const WorkerProgram& program, const std::filesystem::path& cwd,
                             std::vector<std::string>& warnings);

}  // namespace brood::app
