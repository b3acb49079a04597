#include "app/machine/apply.hpp"

#include <algorithm>

#include "app/config/ecosystem.hpp"
#include "app/machine/operations.hpp"

namespace brood::app {

std::vector<PlannedApp> plan_apps(const AppSource& source, KnownApps& known) {
  if (!is_ecosystem_file(source.path))
    throw Error(std::errc::invalid_argument, "cannot apply", source.path,
                "it is not an ecosystem file; one app is started with `brood cluster --detach`");
  const auto apps = source.read();
  std::map<std::string, std::string> last_env_names;
  for (const auto& options : apps) {
    const auto* app = known.find(options.name);
    if (app != nullptr && app->record) last_env_names[options.name] = app->record->launch.env_name;
  }
  std::vector<PlannedApp> plan;
  for (const auto& options : apps) {
    const auto& restart = options.rules.restart;
    auto& planned = plan.emplace_back(PlannedApp{options.name, source, !restart.restarts, !restart.schedule.empty()});
    planned.source.only = options.key;
    planned.source.detach = true;
    if (!source.env_name.empty() || last_env_names.empty()) continue;
    const auto own = last_env_names.find(options.name);
    planned.source.env_name = (own != last_env_names.end() ? own : last_env_names.begin())->second;
  }
  return plan;
}

Task<std::string> apply_app(const PlannedApp& planned, bool reruns_jobs) {
  auto known = co_await KnownApps::list();
  auto* app = known.find(planned.name);
  auto launch = AppLaunch::of(planned.source, Env::current());
  if (app != nullptr && app->running) {
    const ControlRequest request{.command = "redeploy",
                                 .launch = escape_bytes(launch),
                                 .variables = escape_bytes(launch.variables),
                                 .restart = reruns_jobs && planned.is_job};
    if (const auto answer = co_await app->ask_if_running(request)) co_return answer->as<std::string>();
    // A job may end by itself meanwhile. Anything else was stopped on purpose, and is not to be started again.
    const auto& state = app->remembered().state;
    if (state != AppRecord::finished && state != AppRecord::failed)
      throw Error(std::errc::not_connected, planned.name, "", "it has stopped");
  }
  const bool has_finished = app != nullptr && app->record && app->record->state == AppRecord::finished;
  if (has_finished && !planned.has_schedule && !reruns_jobs)
    co_return planned.name + " has finished; `brood apply --rerun` runs it again";
  co_await detach_app(planned.name, planned.source.to_arguments(), launch);
  co_return "";
}

}  // namespace brood::app
