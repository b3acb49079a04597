#pragma once

#include "app/machine/known_apps.hpp"

namespace brood::app {

/// One app of an ecosystem file, as `brood apply` is to run it.
struct PlannedApp {
  std::string name;
  AppSource source;
  bool is_job = false;
  bool has_schedule = false;
};

/// In the file's order. Without an `env_name`, each keeps the one that it last had, or else that of the file's other
/// apps. It blocks, and throws if the file is refused.
std::vector<PlannedApp> plan_apps(const AppSource& source, KnownApps& known);

/// Starts it if it is not running, and reloads it if it is, with this process's variables. Only with `reruns_jobs` does
/// it run a job that has finished or is waiting, or stop one that runs.
Task<std::string> apply_app(const PlannedApp& planned, bool reruns_jobs);

}  // namespace brood::app
