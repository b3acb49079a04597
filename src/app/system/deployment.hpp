#pragma once

#include <deque>

#include "app/config/app_config.hpp"
#include "app/system/app_launch.hpp"

namespace brood::app {

/// A release's settings, with the variables that they were read with. Those are the supervisor's own until
/// `--update-env` adds to them.
struct Deployment : AppConfig {
  [[nodiscard]] AppLaunch launch() const { return AppLaunch::of(*source, variables); }

  Env variables;
};

/// What an app runs, and has run.
struct Releases {
  /// The last good one.
  Deployment current;
  /// The good ones before it, oldest first.
  std::deque<Deployment> earlier{};
  /// What the last failed reload tried, or the last rollback left.
  std::optional<Deployment> rejected{};
};

/// Leaves out those that say where the app and its files are.
void update_variables(Env& variables, const Env& updates);

/// It may block.
Deployment resolve_launch(const AppLaunch& launch, OptionParser parse_options);

/// What to give `resolve_again` for a reload that brings another command line, or more variables.
Deployment amended(Deployment running, std::optional<AppLaunch> launch, const Env& variables,
                   OptionParser parse_options);

/// As for an `AppConfig`, but with the deployment's variables in place of this process's.
Deployment resolve_again(const Deployment& running);

}  // namespace brood::app
