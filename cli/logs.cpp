#include <brood/core/loop.hpp>

#include "app/machine/remembered.hpp"
#include "app_command.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "console.hpp"

namespace brood::cli {
namespace {

struct LogsArguments {
  std::vector<std::string> names;
  app::ControlRequest request{.command = "logs", .lines = 100};
};

void print_lines(const std::string& label, std::string lines) {
  if (lines.empty()) return;
  if (lines.ends_with('\n')) lines.pop_back();
  print(label + detail::replace_all(lines, "\n", "\n" + label) + "\n");
}

/// False if it is not running.
Task<bool> print_running_log(app::KnownApp& app, app::ControlRequest request, std::string label) {
  const auto recent = co_await app.ask_if_running(request);
  if (!recent) co_return false;
  print_lines(label, recent->as<std::string>());
  if (request.follow != true) co_return true;
  auto& supervisor = app.supervisor();
  while (const auto more = co_await supervisor.channel.receive())
    print_lines(label, more->value["result"].get<std::string>());
  // It may have been upgraded, and not stopped.
  auto known = co_await app::KnownApps::list();
  auto* next = known.find(app.name);
  request.lines = 0;
  if (next != nullptr && next->running && next->running->pid != supervisor.pid)
    co_await print_running_log(*next, request, label);
  co_return true;
}

Task<std::string> print_log(app::KnownApp& app, app::ControlRequest request, bool is_labelled) {
  const auto label = is_labelled ? app.name + " | " : "";
  const bool was_running = co_await print_running_log(app, request, label);
  if (!was_running) print_lines(label, app::remembered_lines(app.remembered(), *request.lines));
  co_return "";
}

Task<bool> print_logs(const LogsArguments& arguments) {
  auto known = co_await app::KnownApps::list();
  const auto apps = known.select(arguments.names, app::KnownApps::is_any);
  const AppAction action{
      .perform = [&](app::KnownApp& app) { return print_log(app, arguments.request, apps.size() > 1); },
      .at_once = arguments.request.follow == true};
  co_return co_await perform_on(apps, action);
}

}  // namespace

void add_logs_command(CLI::App& brood, ExitCodes& exit) {
  const auto arguments = std::make_shared<LogsArguments>();
  auto& command = add_command(brood, "logs", "Print an app's latest output", "brood logs -f api");
  add_words(command, "NAME", arguments->names, "One or more apps, or `all` (default: the only one)");
  command.add_flag("-f,--follow", arguments->request.follow, "Go on printing until the app stops");
  add_parsed(command, "-n,--lines", "N", "How many past lines (default: 100)",
             [arguments](const std::string& text) { arguments->request.lines = detail::parse_count(text); });
  command.callback([arguments, &exit] { exit.code = run([&] { return print_logs(*arguments); }) ? 0 : 1; });
}

}  // namespace brood::cli
