// The commands that change what apps do.

#include <fmt/core.h>

#include <charconv>

#include <brood/core/loop.hpp>
#include <brood/core/signal.hpp>

#include "app/machine/operations.hpp"
#include "app_command.hpp"
#include "base/units.hpp"
#include "console.hpp"

namespace brood::cli {
namespace {

using app::KnownApp;
using app::KnownApps;

struct DeployArguments {
  app::ControlRequest request;
  bool updates_variables = false;
};

void leave_reload_running(int signal) {
  print_error("the reload goes on; `brood rollback` calls it off");
  die_of(signal);
}

Task<std::string> deploy(KnownApp& app, const DeployArguments& arguments) {
  const auto on_interrupt =
      arguments.request.command == "reload" ? on_signal(SIGINT, leave_reload_running) : SignalHandler();
  co_return co_await app::deploy_app(app, arguments.request, arguments.updates_variables);
}

DeployArguments& make_deploy_command(CLI::App& command, ExitCodes& exit) {
  const auto arguments = std::make_shared<DeployArguments>(DeployArguments{{.command = command.get_name()}});
  add_app_command(command, exit, {.perform = [arguments](KnownApp& app) { return deploy(app, *arguments); }});
  return *arguments;
}

/// "10%", as 0.1.
double parse_share(const std::string& text, double most) {
  double percent = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), percent);
  const bool is_in_range = percent >= 0.1 && percent <= most;
  if (error != std::errc() || std::string_view(end) != "%" || !is_in_range)
    throw Error(std::errc::invalid_argument, "cannot read", "'" + text + "'",
                fmt::format("write a share like 10%, from 0.1% to {}%", most));
  return percent / 100;
}

void add_deploy_commands(CLI::App& brood, ExitCodes& exit) {
  const auto add_rolling = [](CLI::App& command, DeployArguments& arguments) {
    command.add_flag("--rolling", arguments.request.rolling, "One worker at a time, to save memory");
  };
  const auto add_update = [](CLI::App& command, DeployArguments& arguments) {
    command.add_flag("--update-env", arguments.updates_variables, "Give the app this shell's variables");
  };
  auto& reload =
      add_command(brood, "reload", "Move an app to its new code without losing a request", "brood reload api");
  auto& of_reload = make_deploy_command(reload, exit);
  add_rolling(reload, of_reload);
  reload.add_flag("--force", of_reload.request.force, "No probation, and the new code may drop a port");
  add_update(reload, of_reload);
  add_parsed(reload, "--canary", "SHARE", "Give the new code this much of the traffic, as in 10%, and return",
             [&of_reload](const std::string& text) { of_reload.request.share = parse_share(text, 99); })
      ->excludes("--rolling");

  auto& promote = add_command(brood, "promote", "Give a canary all of the traffic", "brood promote api");
  auto& of_promote = make_deploy_command(promote, exit);
  add_parsed(promote, "--to", "SHARE", "Only this much of it, as in 50%",
             [&of_promote](const std::string& text) { of_promote.request.share = parse_share(text, 100); });

  auto& rollback = add_command(brood, "rollback", "Return an app to its previous release, or end a reload or canary",
                               "brood rollback api");
  add_rolling(rollback, make_deploy_command(rollback, exit));

  auto& restart = add_command(brood, "restart", "Stop an app's workers, then start new ones", "brood restart api");
  auto& of_restart = make_deploy_command(restart, exit);
  restart.add_flag("--force", of_restart.request.force, "Take the new code even if a reload has refused it");
  add_update(restart, of_restart);
}

Task<> print_answer(std::string name, const app::ControlRequest& request) {
  auto known = co_await KnownApps::list();
  const auto text = (co_await known.get(name).supervisor().ask(request)).as<std::string>();
  print(text.ends_with('\n') ? text : text + "\n");
}

void add_scale_command(CLI::App& brood) {
  auto& scale = add_command(brood, "scale", "Change how many workers an app has", "brood scale api 8");
  const auto* first = scale.add_option("NAME", "The app, if more than one is running")->type_name("");
  const auto* second = scale.add_option("N", "How many workers")->type_name("");
  scale.callback([first, second] {
    auto name = first->empty() ? "" : first->results().front();
    // A lone word is the number.
    const auto count = second->empty() ? std::exchange(name, {}) : second->results().front();
    app::ControlRequest request{.command = "scale"};
    try {
      request.workers = detail::parse_count(count, 1, app::most_workers);
    } catch (const Error& error) {
      throw CLI::ValidationError("N", error.what());
    }
    run([&] { return print_answer(name, request); });
  });
}

void add_systemd_command(CLI::App& brood) {
  auto& systemd = add_command(brood, "systemd", "Print a systemd unit for a running app",
                              "brood systemd api | sudo tee /etc/systemd/system/api.service");
  const auto name = std::make_shared<std::string>();
  systemd.add_option("NAME", *name, "The app, if more than one is running")->type_name("");
  systemd.callback([name] {
    const app::ControlRequest request{.command = "systemd"};
    run([&] { return print_answer(*name, request); });
  });
}

bool should_run(const KnownApp& app) { return app.running || app::is_wanted(app); }
bool is_stopped_or_down(const KnownApp& app) {
  return !app.running && !app.record->has_unit && (app.record->state == app::AppRecord::stopped || app::is_wanted(app));
}

}  // namespace

void add_control_commands(CLI::App& brood, ExitCodes& exit) {
  add_deploy_commands(brood, exit);
  add_scale_command(brood);
  add_app_command(add_command(brood, "stop", "Stop an app once its requests have finished", "brood stop api"), exit,
                  {.is_in_all = should_run, .perform = app::stop_app, .at_once = true});
  add_app_command(add_command(brood, "start", "Start a detached app again, as it was", "brood start api"), exit,
                  {.is_in_all = is_stopped_or_down, .perform = app::start_app});

  const auto with_store = std::make_shared<bool>(false);
  const auto forget = [with_store](KnownApp& app) { return app::delete_app(app, *with_store); };
  auto& remove = add_command(brood, "delete", "Stop an app and forget it", "brood delete api");
  add_app_command(remove, exit, {.is_in_all = KnownApps::is_any, .perform = forget, .at_once = true});
  remove.get_option("NAME")->required()->description("One or more apps, or `all`");
  remove.add_flag("--store", *with_store, "Delete its store too");

  add_app_command(add_command(brood, "upgrade", "Move apps to this brood without losing a request", "brood upgrade"),
                  exit, {.perform = app::upgrade_app}, true);
  add_systemd_command(brood);
}

}  // namespace brood::cli
