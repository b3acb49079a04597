#include <fmt/core.h>

#include <brood/core/loop.hpp>
#include <brood/core/signal.hpp>
#include <brood/value/json.hpp>

#include "app/config/app_options.hpp"
#include "app/control/cpu_profile.hpp"
#include "app/machine/known_apps.hpp"
#include "base/app_name.hpp"
#include "base/units.hpp"
#include "commands.hpp"
#include "console.hpp"
#include "whole_file.hpp"

namespace brood::cli {
namespace {

struct ProfileArguments {
  std::string name;
  std::string output;
  app::ControlRequest request{.command = "profile", .milliseconds = 10'000};
};

Value result_in(const std::optional<Message>& reply, const app::AppConnection& app) {
  if (!reply) throw Error(std::errc::not_connected, app.name, "", "it has stopped");
  if (const Value& error = reply->value["error"]; error.is<std::string>())
    throw Error(std::errc::operation_canceled, app.name, "", error.get<std::string>());
  return reply->value["result"];
}

Task<> take_profile(const ProfileArguments& arguments) {
  const bool heap = arguments.request.heap == true;
  auto known = co_await app::KnownApps::list();
  auto& app = known.get(arguments.name).supervisor();
  app.channel.send(Value(arguments.request));
  const auto opening = co_await app.channel.receive();
  const auto worker = result_in(opening, app);
  auto path = arguments.output;
  if (path.empty())
    path = fmt::format("{}.{}.{}.{}", detail::tidy_name(app.name), worker["pid"].as<int>(), std::time(nullptr),
                       heap ? "heapsnapshot" : "cpuprofile");
  // It may hold anything that the app has seen.
  WholeFile file(path, WholeFile::Access::owner);
  std::vector<SignalHandler> handlers;
  const auto leave_no_draft = [&](int signal) {
    file.discard();
    die_of(signal);
  };
  std::ranges::transform(ending_signals(), std::back_inserter(handlers),
                         [&](int signal) { return on_signal(signal, leave_no_draft); });
  print(fmt::format("{} worker {} (pid {})\n", heap ? "Taking a heap snapshot of" : "Profiling",
                    worker["slot"].as<int>(), worker["pid"].as<int>()));

  auto stream = opening->handle.take_stream();
  std::string text;
  while (const auto piece = co_await stream.read()) {
    file.write(*piece);
    if (!heap) text += *piece;
  }
  result_in(co_await app.channel.receive(), app);
  file.commit();
  print(fmt::format("{}Wrote {}, which Chrome's DevTools open\n", heap ? "" : app::hottest_functions(from_json(text)),
                    path));
}

}  // namespace

void add_profile_command(CLI::App& brood) {
  const auto arguments = std::make_shared<ProfileArguments>();
  auto& request = arguments->request;
  auto& command = add_command(brood, "profile", "Show where a live Node worker spends its time, or what it holds",
                              "brood profile --duration 30s api");
  command.add_option("NAME", arguments->name, "The app, if more than one is running")->type_name("");
  add_parsed(command, "--worker", "SLOT", "Which one (default: the busiest, or for --heap the largest)",
             [&request](const std::string& text) {
               request.slot = static_cast<int>(detail::parse_count(text, 0, app::most_workers - 1));
             });
  add_parsed(command, "--duration", "TIME", "How long to sample (default: 10s)", [&request](const std::string& text) {
    request.milliseconds = detail::parse_duration(text) / std::chrono::milliseconds(1);
  });
  command.add_flag("--heap", request.heap, "Write a heap snapshot instead; the worker gets no clients meanwhile");
  command.add_option("-o,--output", arguments->output, "Where to write it (default: a new file here)")
      ->type_name("FILE");
  command.callback([arguments] { run([&] { return take_profile(*arguments); }); });
}

}  // namespace brood::cli
