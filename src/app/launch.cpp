#include "app/launch.hpp"

#include <unistd.h>

#include <brood/core/loop.hpp>

#include "app/running_app.hpp"
#include "app/system/guardian.hpp"

namespace brood::app {
namespace {

bool supervise_app(const AppConfig& config, const Invocation& invocation, const Function<void()>& ready) {
  return run([&]() -> Task<bool> {
    RunningApp running(config, invocation);
    co_return co_await running.run(ready);
  });
}

GuardedApp guarded_app(const AppConfig& config, const Invocation& invocation) {
  return {config.name, [&config, &invocation](bool after_crash, const Function<void()>& ready) {
            // The release that it was first started with may be long gone.
            return supervise_app(after_crash ? resolve_apps(*config.source).front() : config, invocation, ready);
          }};
}

}  // namespace

int launch_apps(const AppSource& source) {
  const auto manager = ServiceManager::claim();
  const auto configs = resolve_apps(source);
  const Function<void()> ready = [&] { manager.notify("READY=1"); };
  Invocation invocation{.manager = manager, .shares_terminal = configs.size() > 1 && !source.detach};
  if (!source.detach && configs.size() == 1 && getpid() != 1)
    return supervise_app(configs.front(), invocation, ready) ? 0 : 1;
  invocation.manager.notify_socket.clear();
  std::vector<GuardedApp> apps;
  apps.reserve(configs.size());
  for (const auto& config : configs) apps.push_back(guarded_app(config, invocation));
  return guard_supervisors(apps, source.detach, ready);
}

}  // namespace brood::app
