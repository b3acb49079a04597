// The commands that send one request to a running app, and print its answer.

#include <brood/core/loop.hpp>
#include <brood/core/signal.hpp>

#include "app/config/app_options.hpp"
#include "app/control/control_socket.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "commands.hpp"
#include "console.hpp"

namespace brood::cli {
namespace {

struct AddressedRequest {
  std::string app;
  app::ControlRequest fields;
};

Task<> stop_app(app::AppConnection& app, const app::ControlRequest& request) {
  auto ended = app.ended();
  co_await app.ask(request);
  const auto last = co_await app.channel.receive();
  const auto cuts = last ? last->value["result"].as<std::string>() : "";
  co_await ended;
  print(detail::join_clauses({app.name + " has stopped", cuts}) + "\n");
}

void leave_reload_running(int signal) {
  (void)std::fputs("brood: the reload goes on; `brood rollback` calls it off\n", stderr);
  die_of(signal);
}

Task<> send_request(const AddressedRequest& request) {
  auto app = co_await app::connect_to_app(request.app);
  const auto& message = request.fields;
  if (message.command == "stop") co_return co_await stop_app(app, message);
  const auto on_interrupt = message.command == "reload" ? on_signal(SIGINT, leave_reload_running) : SignalHandler();
  const auto text = (co_await app.ask(message)).as<std::string>();
  print(text.empty() || text.ends_with('\n') ? text : text + "\n");
  if (message.follow != true) co_return;
  while (const auto more = co_await app.channel.receive()) print(more->value["result"].get<std::string>());
}

struct ControlCommand {
  ControlCommand(CLI::App& brood, const std::string& name, const std::string& summary, const std::string& example)
      : command(&add_command(brood, name, summary, example)) {
    request->fields.command = name;
    command->add_option("NAME", request->app, "The app, if more than one is running")->type_name("");
    command->callback([request = request] { run([&] { return send_request(*request); }); });
  }

  std::shared_ptr<AddressedRequest> request = std::make_shared<AddressedRequest>();
  CLI::App* command;
};

void add_scale_command(CLI::App& brood) {
  const ControlCommand scale(brood, "scale", "Change how many workers an app has", "brood scale api 8");
  const auto* count = scale.command->add_option("N", "How many workers")->type_name("");
  scale.command->callback([request = scale.request, count] {
    // A lone word is the number.
    const auto text = count->empty() ? std::exchange(request->app, {}) : count->results().front();
    try {
      request->fields.workers = detail::parse_count(text, 1, app::most_workers);
    } catch (const Error& error) {
      throw CLI::ValidationError("N", error.what());
    }
    run([&] { return send_request(*request); });
  });
}

void add_logs_command(CLI::App& brood) {
  const ControlCommand logs(brood, "logs", "Print an app's latest output", "brood logs -f api");
  logs.request->fields.lines = 100;
  logs.command->add_flag("-f,--follow", logs.request->fields.follow, "Go on printing until the app stops");
  add_parsed(*logs.command, "-n,--lines", "N", "How many past lines (default: 100)",
             [request = logs.request](const std::string& text) { request->fields.lines = detail::parse_count(text); });
}

}  // namespace

void add_control_commands(CLI::App& brood) {
  const ControlCommand reload(brood, "reload", "Move an app to its new code without losing a request",
                              "brood reload api");
  reload.command->add_flag("--rolling", reload.request->fields.rolling, "One worker at a time, to save memory");
  reload.command->add_flag("--force", reload.request->fields.force, "No probation, and the new code may drop a port");
  const ControlCommand rollback(brood, "rollback", "Return an app to its previous release, or call off a reload",
                                "brood rollback api");
  rollback.command->add_flag("--rolling", rollback.request->fields.rolling, "One worker at a time, to save memory");
  const ControlCommand restart(brood, "restart", "Stop an app's workers, then start new ones", "brood restart api");
  restart.command->add_flag("--force", restart.request->fields.force,
                            "Take the new code even if a reload has refused it");
  add_scale_command(brood);
  const ControlCommand stop(brood, "stop", "Stop an app once its requests have finished", "brood stop api");
  add_logs_command(brood);
  const ControlCommand systemd(brood, "systemd", "Print a systemd unit for a running app",
                               "brood systemd api | sudo tee /etc/systemd/system/api.service");
}

}  // namespace brood::cli
