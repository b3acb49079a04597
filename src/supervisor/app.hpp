#pragma once

#include <string>
#include <vector>

#include "cluster/primary.hpp"

namespace brood::supervisor {

/// What the user asked to run.
struct AppRequest {
  /// A script, a package's folder or a native program.
  std::string path;
  std::vector<std::string> args;
  std::string node = "node";
  std::vector<std::string> node_args;
};

struct App {
  std::string name;
  detail::WorkerCommand command;
  bool runs_on_node = true;
  std::vector<std::string> caveats{};
};

/// Works out the workers' command line, or throws one line that says what is missing.
App resolve_app(const AppRequest& request);

}  // namespace brood::supervisor
