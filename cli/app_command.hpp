// What the commands that act on several apps have in common.
#pragma once

#include "app/machine/known_apps.hpp"
#include "commands.hpp"

namespace brood::cli {

/// Prints what was done, or why it was not. False if it failed.
Task<bool> report(Task<std::string> doing);

struct AppAction {
  /// Which apps "all" means.
  app::KnownApps::Filter is_in_all = app::KnownApps::is_running;
  std::function<Task<std::string>(app::KnownApp&)> perform;
  /// Otherwise one after another, so that no two reloads need their memory at the same time.
  bool at_once = false;
};

/// One app's failure does not keep the others from their turn. False if there was one.
Task<bool> perform_on(std::vector<app::KnownApp*> apps, const AppAction& action);

/// A command that takes names, or "all". With no name it acts on the only app, unless it `means_all`.
void add_app_command(CLI::App& command, ExitCodes& exit, AppAction action, bool means_all = false);

}  // namespace brood::cli
