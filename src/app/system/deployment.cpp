#include "app/system/deployment.hpp"

#include <algorithm>

#include "base/scope_exit.hpp"
#include "base/thread_env.hpp"

namespace brood::app {
namespace {

/// These say where the app and its files are, or are meant for the caller alone.
constexpr std::array<std::string_view, 9> variables_never_updated{
    "PWD",        "HOME",       "BROOD_HOME",     "XDG_STATE_HOME",    "NOTIFY_SOCKET",
    "LISTEN_PID", "LISTEN_FDS", "LISTEN_FDNAMES", "BROOD_STORE_SOCKET"};

Deployment with_variables(const Env& variables, const Function<AppConfig()>& resolve) {
  auto& env = detail::ThreadEnv::current();
  const auto own = std::exchange(env, std::make_shared<detail::ThreadEnv>(variables));
  const detail::ScopeExit restore([&] { env = own; });
  return {resolve(), variables};
}

}  // namespace

void update_variables(Env& variables, const Env& updates) {
  for (const auto& entry : updates.entries()) {
    const auto name = entry.substr(0, entry.find('='));
    const auto value = entry.substr(name.size() + 1);
    // Setting one again would change their order, and so look like another release.
    if (std::ranges::count(variables_never_updated, name) == 0 && variables.get(name) != value)
      variables.set(name, value);
  }
}

Deployment amended(Deployment running, std::optional<AppLaunch> launch, const Env& variables,
                   OptionParser parse_options) {
  update_variables(running.variables, variables);
  if (!launch) return running;
  launch->detach = running.source->detach;
  if (launch->env_name.empty()) launch->env_name = running.source->env_name;
  running.source = std::make_shared<const AppSource>(launch->to_source(parse_options));
  return running;
}

Deployment resolve_launch(const AppLaunch& launch, OptionParser parse_options) {
  return with_variables(launch.variables, [&] { return resolve_app(launch.to_source(parse_options)); });
}

Deployment resolve_again(const Deployment& running) {
  return with_variables(running.variables, [&] { return resolve_again(static_cast<const AppConfig&>(running)); });
}

}  // namespace brood::app
