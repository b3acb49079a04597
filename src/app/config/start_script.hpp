#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <brood/base/env.hpp>

namespace brood::app {

/// What `npm start` would run in a package, without npm or a shell in between: either would take the channel.
struct StartCommand {
  /// Empty for Node itself; otherwise a wrapper script that ends by executing Node.
  std::string wrapper;
  /// Node's flags, the script and its arguments.
  std::vector<std::string> words;
  std::filesystem::path folder;
  Env env;
  /// What comes before the server, `prestart` included, for `sh` to run in `folder` with `env`.
  std::string build;
  /// Whether some of that is in the line that was given, and not in a script that it calls.
  bool line_has_steps = false;
  std::string package_name;
  /// Things that npm would have done and Brood does not.
  std::vector<std::string> caveats;
};

/// Throws an `Error` that says what to run instead if the script does not end in one Node program; its code is
/// `executable_format_error` if that is because the program is of another kind. `line` is a shell command to resolve in
/// place of `npm start`.
StartCommand resolve_start_script(const std::filesystem::path& folder, Env env, const std::string& line = "");

}  // namespace brood::app
