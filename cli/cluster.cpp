#include <fmt/core.h>
#include <unistd.h>

#include <brood/core/loop.hpp>

#include "app/config/ecosystem.hpp"
#include "app/running_app.hpp"
#include "app/system/guardian.hpp"
#include "cluster/own_command.hpp"
#include "cluster_options.hpp"

namespace brood::cli {
namespace {

using app::AppConfig;

struct ClusterArguments {
  [[nodiscard]] AppConfig overridden(AppConfig config) const {
    for (const auto& apply : overrides) apply(config);
    return config;
  }

  /// Every app that the command line asks for, or just the one that an ecosystem file calls `name`.
  [[nodiscard]] std::vector<AppConfig> read(const std::string& name) const {
    auto given = overridden({});
    if (!app::is_ecosystem_file(path)) {
      if (!env_name.empty() || !only.empty())
        throw Error(std::errc::invalid_argument, "cannot use", "--env or --only", "they are for an ecosystem file");
      given.path = path;
      given.args = args;
      given.cwd = cwd;
      return {given};
    }
    if (!args.empty())
      throw Error(std::errc::invalid_argument, "cannot use", args.front(), "options go before the ecosystem file");
    auto apps = app::read_ecosystem(app::load_ecosystem_file(path, cwd, given.node), cwd, env_name);
    std::erase_if(apps, [&](const AppConfig& app) { return !name.empty() && app.name != name; });
    if (apps.empty()) throw Error(std::errc::invalid_argument, "cannot run", name, path + " has no such app");
    return apps;
  }

  /// Those that start the app by itself, in the foreground.
  [[nodiscard]] std::vector<std::string> arguments_for(const AppConfig& app) const {
    auto words = detail::own_arguments();
    const auto options_end = words.end() - static_cast<long>(args.size()) - 1;
    words.erase(
        std::remove_if(words.begin(), options_end, [](auto& word) { return word == "--detach" || word == "-d"; }),
        options_end);
    if (app::is_ecosystem_file(path) && only.empty()) words.insert(words.begin() + 1, {"--only", app.name});
    return words;
  }

  std::string path;
  std::vector<std::string> args;
  std::filesystem::path cwd;
  std::string env_name;
  std::string only;
  bool detach = false;
  Overrides overrides;
};

app::SupervisorMain supervisor_for(const std::shared_ptr<const ClusterArguments>& arguments, const AppConfig& config,
                                   app::Invocation invocation) {
  invocation.arguments = arguments->arguments_for(config);
  invocation.source = std::make_shared<const Function<AppConfig()>>(
      [arguments, name = config.name] { return arguments->overridden(arguments->read(name).front()); });
  return [app = app::resolve_app(arguments->overridden(config)), invocation](const Function<void()>& ready) {
    const bool orderly = run([&]() -> Task<bool> {
      app::RunningApp running(app, invocation);
      co_return co_await running.run(ready);
    });
    return orderly ? 0 : 1;
  };
}

/// pm2's users write these after the file.
void take_trailing_options(ClusterArguments& arguments) {
  auto& words = arguments.args;
  while (app::is_ecosystem_file(arguments.path) && words.size() >= 2 && (words[0] == "--env" || words[0] == "--only")) {
    (words[0] == "--env" ? arguments.env_name : arguments.only) = words[1];
    words.erase(words.begin(), words.begin() + 2);
  }
}

int run_cluster(const std::shared_ptr<ClusterArguments>& arguments) {
  take_trailing_options(*arguments);
  arguments->cwd = app::logical_cwd();
  const auto manager = app::ServiceManager::claim();
  const auto configs = arguments->read(arguments->only);
  const bool guarded = arguments->detach || configs.size() > 1 || getpid() == 1;
  app::Invocation invocation{.source = {},
                             .arguments = {},
                             .cwd = arguments->cwd,
                             .manager = manager,
                             .detached = arguments->detach,
                             .shares_terminal = configs.size() > 1 && !arguments->detach};
  if (guarded) invocation.manager.notify_socket.clear();
  std::vector<app::SupervisorMain> supervisors;
  supervisors.reserve(configs.size());
  for (const auto& config : configs) supervisors.push_back(supervisor_for(arguments, config, invocation));
  const Function<void()> ready = [&] { manager.notify("READY=1"); };
  return guarded ? app::guard_supervisors(supervisors, arguments->detach, ready) : supervisors.front()(ready);
}

}  // namespace

void add_cluster_command(CLI::App& brood, ExitCodes& exit) {
  const auto arguments = std::make_shared<ClusterArguments>();
  auto& command = add_command(brood, "cluster", "Run a server on every core, and keep it running",
                              "brood cluster -w 4 server.js --port 8080");
  command.footer("Options after APP belong to the app.");
  command.positionals_at_end();
  command.add_option("APP", arguments->path, "A script, a package's folder, an ecosystem file or a program")
      ->required()
      ->type_name("");
  command.add_option("ARGS", arguments->args, "The app's own arguments")->type_name("");
  command.add_flag("-d,--detach", arguments->detach, "Return once the app is ready, and leave it running");
  command.add_option("--env", arguments->env_name, "Use an ecosystem file's env_NAME")->type_name("NAME");
  command.add_option("--only", arguments->only, "Run one app of an ecosystem file")->type_name("NAME");
  add_app_options(command, arguments->overrides);
  command.callback([arguments, &exit] { exit.code = run_cluster(arguments); });
}

}  // namespace brood::cli
