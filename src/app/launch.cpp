#include "app/launch.hpp"

#include <unistd.h>

#include <brood/core/loop.hpp>

#include "app/running_app.hpp"
#include "app/system/guardian.hpp"

namespace brood::app {
namespace {

AppStart first_start(AppConfig config, const Invocation& invocation, OptionParser parse_options) {
  return {{Deployment{std::move(config), Env::current()}}, invocation, parse_options};
}

bool supervise_app(const AppStart& start, const Function<void()>& ready) {
  return run([&]() -> Task<bool> {
    RunningApp running(start);
    co_return co_await running.run(ready);
  });
}

/// With no guardian, so that whoever started this process has the supervisor itself.
int supervise_alone(const AppStart& start, const Function<void()>& ready) {
  prepare_to_guard();
  std::optional<RunningApp::Ward> ward;
  const bool orderly = run([&]() -> Task<bool> {
    RunningApp running(start);
    const bool result = co_await running.run(ready);
    ward = running.ward();
    co_return result;
  });
  if (ward) return become_guardian(ward->program, ward->app, ward->pid);
  return orderly ? 0 : 1;
}

GuardedApp guarded_app(const AppOptions& options, AppSource source, const Invocation& invocation,
                       OptionParser parse_options) {
  source.only = options.key;
  return {options.name.empty() ? options.path : options.name, [=](bool after_crash, const Function<void()>& ready) {
            // The release that it was first started with may be long gone.
            auto config = after_crash ? resolve_app(source) : resolve_app(options, source);
            return supervise_app(first_start(std::move(config), invocation, parse_options), ready);
          }};
}

AppStart start_from_record(const AppRecord& record, bool keeps_schedule, OptionParser parse_options) {
  auto config = resolve_launch(record.launch, parse_options);
  auto& restart = config.rules.restart;
  restart.starts_at_once =
      !keeps_schedule || (restart.starts_at_once && (restart.restarts || restart.schedule.empty()));
  Releases releases{config};
  if (record.last_good && config.release == record.refused_release && exists(record.last_good->entry)) {
    releases = {.current = record.last_good->applied_to(config, parse_options), .rejected = config};
    releases.current.warnings.emplace_back("that is the last good release; `brood restart --force` takes the new one");
  }
  return {std::move(releases), {}, parse_options, record.name, record.workers};
}

Task<int> succeed(Predecessor& predecessor, OptionParser parse_options) {
  co_await predecessor.receive_handover();
  const auto& handover = predecessor.handover();
  RunningApp running({handover.resolve_releases(parse_options), handover.invocation, parse_options, handover.name,
                      handover.slots.count, &predecessor});
  const Function<void()> already_said = [] {};
  if (co_await running.run(already_said)) co_return 0;
  co_return handover.invocation.guardian != 0 ? exit_code_for_guardian(false) : 1;
}

}  // namespace

int launch_apps(const AppSource& source, OptionParser parse_options) {
  const auto manager = ServiceManager::claim();
  const auto wanted = source.read();
  const Function<void()> ready = [&] { manager.notify("READY=1"); };
  Invocation invocation{.manager = manager,
                        .is_service = !manager.notify_socket.empty(),
                        .shares_terminal = wanted.size() > 1 && !source.detach};
  if (!source.detach && wanted.size() == 1 && getpid() != 1)
    return supervise_alone(first_start(resolve_app(wanted.front(), source), invocation, parse_options), ready);
  invocation.manager.notify_socket.clear();
  if (!source.detach) invocation.guardian = getpid();
  std::vector<GuardedApp> apps;
  apps.reserve(wanted.size());
  for (const auto& options : wanted) apps.push_back(guarded_app(options, source, invocation, parse_options));
  return guard_supervisors(apps, source.detach, ready);
}

int revive_app(const std::filesystem::path& record_file, bool keeps_schedule, OptionParser parse_options) {
  const auto record = read_record(record_file);
  std::vector<GuardedApp> apps;
  apps.push_back({record.name, [&](bool, const Function<void()>& ready) {
                    return supervise_app(start_from_record(record, keeps_schedule, parse_options), ready);
                  }});
  return guard_supervisors(apps, true, [] {});
}

int succeed_supervisor(int link, bool as_orphan, OptionParser parse_options) {
  if (const pid_t child = as_orphan ? ::fork() : 0; child != 0) return child > 0 ? 0 : 1;
  return run([&]() -> Task<int> {
    Predecessor predecessor{Fd(link)};
    try {
      co_return co_await succeed(predecessor, parse_options);
    } catch (const std::exception& error) {
      predecessor.report_failure(error.what());
    }
    co_return 1;
  });
}

}  // namespace brood::app
