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
  Env env;
  std::string package_name;
  /// Things that npm would have done and Brood does not.
  std::vector<std::string> caveats;
};

/// Throws an `Error` that says what to run instead if the script is more than one Node program.
/// `instead` is another command, such as "npm", "run", "serve".
StartCommand resolve_start_script(const std::filesystem::path& folder, Env env, std::vector<std::string> instead = {});

}  // namespace brood::app
