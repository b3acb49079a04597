#include <fmt/core.h>

#include <brood/core/loop.hpp>
#include <brood/value/json.hpp>

#include "app/control/history.hpp"
#include "app/machine/known_apps.hpp"
#include "base/local_time.hpp"
#include "base/runtime_folder.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "console.hpp"

namespace brood::cli {
namespace {

struct WhyArguments {
  std::string name;
  bool json = false;
};

std::string indented(const std::optional<std::string>& lines) {
  return lines ? "    " + detail::replace_all(*lines, "\n", "\n    ") + "\n" : "";
}

std::string describe_event(const app::HistoryEvent& event) {
  auto text = detail::local_time(event.time) + "  ";
  if (event.slot)
    text += fmt::format("worker {}{} ", *event.slot, event.pid ? fmt::format(" (pid {})", *event.pid) : "");
  text += event.summary;
  if (event.uptime) text += ", after " + detail::brief_time(*event.uptime);
  if (event.count > 1) text += fmt::format("; {} times in a row", event.count);
  return text + "\n" + indented(event.stack) + indented(event.stderr_tail);
}

Task<Value> history_of(app::KnownApp& app) {
  const app::ControlRequest request{.command = "why"};
  if (auto events = co_await app.ask_if_running(request)) co_return std::move(*events);
  co_return app::read_history(detail::state_folder(app.remembered().state_name));
}

Task<> print_history(const WhyArguments& arguments) {
  auto known = co_await app::KnownApps::list();
  const auto events = co_await history_of(known.get(arguments.name));
  if (arguments.json) co_return print(to_json(events) + "\n");
  for (const auto& event : events.as<std::vector<app::HistoryEvent>>()) print(describe_event(event));
}

}  // namespace

void add_why_command(CLI::App& brood) {
  const auto arguments = std::make_shared<WhyArguments>();
  auto& command = add_command(brood, "why", "Show an app's recent deaths and deploys, oldest first", "brood why api");
  command.add_option("NAME", arguments->name, "The app, if more than one is running")->type_name("");
  command.add_flag("--json", arguments->json, "Print a JSON array of events");
  command.callback([arguments] { run([&] { return print_history(*arguments); }); });
}

}  // namespace brood::cli
