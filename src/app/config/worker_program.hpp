#pragma once

#include "app/config/app_options.hpp"

namespace brood::app {

/// What an app's workers run.
struct WorkerProgram {
  [[nodiscard]] std::string default_name() const { return name.empty() ? logical_entry.filename().native() : name; }

  detail::WorkerCommand command;
  /// The script, program or package, with the links that lead to it left as they were given, and then followed.
  std::filesystem::path logical_entry;
  std::filesystem::path entry;
  /// Its package's or file's. Empty for a package that has none, which goes by its folder's.
  std::string name;
  bool runs_on_node = true;
  /// Whether it binds its own ports.
  bool is_plain = false;
  /// What its start script does first, for `sh`.
  std::string build;
  /// Whether it was found on PATH.
  bool is_installed = false;
  std::vector<std::string> caveats;
};

/// Works out the workers' command line and environment, or throws one line that says what is missing.
WorkerProgram find_worker_program(const AppOptions& options);

/// Empty for a script that is Node's, or is of no known kind.
std::string usual_interpreter(const std::filesystem::path& script);

/// Absolute, because a package's workers start in another folder.
std::string find_node(const std::string& name);

}  // namespace brood::app
