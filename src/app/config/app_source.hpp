#pragma once

#include <functional>

#include "app/config/app_options.hpp"

namespace brood::app {

/// What the options that were given do to an app. Those that were not given leave an ecosystem file's choices alone.
using Overrides = std::vector<std::function<void(AppOptions&)>>;

/// The command line of `brood cluster`, from which an app's settings are read at its start and at each reload.
struct AppSource {
  /// What each app asks for, with the overrides applied. It may block.
  [[nodiscard]] std::vector<AppOptions> read() const;
  /// Those of `brood` that say the same.
  [[nodiscard]] std::vector<std::string> to_arguments() const;

  /// A script, a package's folder, an ecosystem file or a program.
  std::string path;
  std::vector<std::string> args;
  /// As the shell spelled it, so that a link in it can be followed again.
  std::filesystem::path cwd;
  /// For an ecosystem file: which `env_*` key, and which apps, with commas between them.
  std::string env_name;
  std::string only;
  bool detach = false;
  Overrides overrides;
  /// The options from which `overrides` came, as words, for a service manager to repeat.
  std::vector<std::string> option_words;
};

/// This process's folder as the shell spelled it.
std::filesystem::path logical_cwd();

}  // namespace brood::app
