#pragma once

#include "app/config/app_config.hpp"

namespace brood::app {

/// A configuration with every link followed and every file read, so that it means the same later.
struct App {
  AppConfig config;
  /// The configured name, or else its package's or file's.
  std::string name;
  /// Tells its state from that of other apps, and stays the same from one release to the next.
  std::string state_name;
  /// The script, program or package.
  std::filesystem::path entry;
  detail::WorkerCommand command;
  bool runs_on_node = true;
  unsigned workers = 1;
};

/// Works out the workers' command line, or throws one line that says what is missing.
App resolve_app(AppConfig config);

/// Empty for a script that is Node's, or is of no known kind.
std::string usual_interpreter(const std::filesystem::path& script);

/// Absolute, because a package's workers start in another folder.
std::string find_node(const std::string& name);

/// This process's folder as the shell spelled it, so that a link in it can be followed again.
std::filesystem::path logical_cwd();

}  // namespace brood::app
