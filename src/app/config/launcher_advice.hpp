#pragma once

#include "app/config/package.hpp"

namespace brood::app {

/// What to do in place of a program that runs the app as its own child, where a worker's channel does not reach.
struct LauncherAdvice {
  std::string launcher;
  /// A command that must come first, if any.
  std::string build{};
  /// For `brood cluster`. Empty if there is no telling.
  std::vector<std::string> words{};
};

/// Nothing if the command is no such launcher.
std::optional<LauncherAdvice> advise_on_launcher(const std::vector<std::string>& command, const Package& package);

}  // namespace brood::app
