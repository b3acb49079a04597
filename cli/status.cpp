#include "app/control/status.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <brood/core/join.hpp>
#include <brood/core/loop.hpp>
#include <brood/value/json.hpp>

#include "app/machine/known_apps.hpp"
#include "app/machine/remembered.hpp"
#include "commands.hpp"
#include "console.hpp"

namespace brood::cli {
namespace {

struct StatusArguments {
  std::string name;
  bool all = false;
  bool json = false;
  bool watch = false;
};

/// Nothing from one that is suspended, or is not running.
Task<std::optional<Value>> ask_for_status(app::KnownApp& app) {
  const app::ControlRequest request{.command = "status"};
  try {
    const auto answer = co_await within(app.ask_if_running(request), std::chrono::seconds(5));
    co_return answer.value_or(std::nullopt);
  } catch (const Error&) {
    co_return std::nullopt;
  }
}

/// False if some app did not answer.
Task<bool> print_status(const StatusArguments& arguments) {
  auto machine = co_await app::KnownApps::list();
  const auto filter = arguments.all ? app::KnownApps::is_any : app::KnownApps::is_running;
  const auto apps = arguments.name.empty() ? machine.all(filter) : machine.select({arguments.name}, filter);
  if (arguments.all) std::ranges::for_each(machine.faults, print_error);
  Array answers;
  std::string tables;
  bool is_complete = true;
  for (auto* app : apps) {
    const bool is_named = app == machine.find(arguments.name);
    auto status = co_await ask_for_status(*app);
    if (!status && app->running) {
      print_error(fmt::format("{} (pid {}) does not answer", app->name, app->running->pid));
      is_complete = false;
      continue;
    }
    if (!status && !is_named && !(arguments.all && app->record)) continue;  // It has ended since it was listed.
    if (!status) status = Value(app::remembered_status(app->remembered()));
    const auto known = status->as<app::AppStatus>();
    tables += (answers.empty() ? "" : "\n") + to_table(known, wants_colour(STDOUT_FILENO));
    if (arguments.watch && known.recent) tables += to_graphs(*known.recent);
    answers.push_back(*status);
  }
  if (answers.empty() && is_complete) tables = "No app is running.\n";
  const bool redraws = arguments.watch && isatty(STDOUT_FILENO) != 0;
  print(arguments.json ? to_json(answers) + "\n" : (redraws ? "\033[H\033[2J" : "") + tables);
  co_return is_complete;
}

Task<bool> show_status(const StatusArguments& arguments) {
  while (true) {
    const bool complete = co_await print_status(arguments);
    if (!arguments.watch) co_return complete;
    co_await sleep(std::chrono::seconds(1));
  }
}

}  // namespace

void add_status_command(CLI::App& brood, ExitCodes& exit) {
  const auto arguments = std::make_shared<StatusArguments>();
  auto& command = add_command(brood, "status", "Show the running apps and their workers", "brood status --watch");
  command.add_option("NAME", arguments->name, "One app (default: all)")->type_name("");
  command.add_flag("-a,--all", arguments->all, "Also those that are remembered, but not running");
  command.add_flag("--json", arguments->json, "Print a JSON array of apps");
  command.add_flag("--watch", arguments->watch, "Show it again every second, with graphs of the last minute");
  command.callback([arguments, &exit] { exit.code = run([&] { return show_status(*arguments); }) ? 0 : 1; });
}

}  // namespace brood::cli
