#pragma once

#include <map>
#include <string>
#include <vector>

namespace brood::app {

/// What a command line of npm, npx, yarn, pnpm or `node --run` asks for.
struct ManagerCall {
  /// Where to look for the package, from the present folder.
  std::string folder = ".";
  /// A name or a path. Empty: the package itself.
  std::string workspace;
  /// The script or program, and then its arguments.
  std::vector<std::string> words;
  bool may_be_script = true;
  bool may_be_program = false;
  bool runs_pre_script = true;
  /// The other flags, without their dashes.
  std::map<std::string, std::string> config;
};

/// npx counts, and so does a path to any of them.
bool is_package_manager(const std::string& program);

/// Throws an `Error` if the words run no single script or program.
ManagerCall parse_manager_call(const std::vector<std::string>& words);

}  // namespace brood::app
