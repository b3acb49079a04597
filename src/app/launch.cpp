#include "app/launch.hpp"

#include <unistd.h>

#include <brood/core/loop.hpp>

#include "app/running_app.hpp"
#include "app/system/guardian.hpp"

namespace brood::app {
namespace {

SupervisorMain supervisor_for(const AppConfig& config, const Invocation& invocation) {
  return [config, invocation](const Function<void()>& ready) {
    const bool orderly = run([&]() -> Task<bool> {
      RunningApp running(config, invocation);
      co_return co_await running.run(ready);
    });
    return orderly ? 0 : 1;
  };
}

}  // namespace

int launch_apps(const AppSource& source) {
  const auto manager = ServiceManager::claim();
  const auto configs = resolve_apps(source);
  const bool guarded = source.detach || configs.size() > 1 || getpid() == 1;
  Invocation invocation{.manager = manager, .shares_terminal = configs.size() > 1 && !source.detach};
  if (guarded) invocation.manager.notify_socket.clear();
  std::vector<SupervisorMain> supervisors;
  supervisors.reserve(configs.size());
  for (const auto& config : configs) supervisors.push_back(supervisor_for(config, invocation));
  const Function<void()> ready = [&] { manager.notify("READY=1"); };
  return guarded ? guard_supervisors(supervisors, source.detach, ready) : supervisors.front()(ready);
}

}  // namespace brood::app
