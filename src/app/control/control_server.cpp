#include "app/control/control_server.hpp"

#include <fmt/core.h>

#include <brood/value/convert.hpp>

#include "app/control/control_request.hpp"
#include "app/control/profile_server.hpp"
#include "app/system/exact_json.hpp"
#include "base/text.hpp"

namespace brood::app {
namespace {

bool send_result(Channel& client, Value result) {
  return !client.connected() || client.send(Object{{"result", std::move(result)}});
}

void send_if_there(Channel& client, Value result) {
  try {
    send_result(client, std::move(result));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has left.
  }
}

/// A client that falls behind misses lines, and is told how many.
Task<> follow_log(Channel& client, AppLog& log) {
  std::size_t missed = 0;
  const auto catch_up = [&]() -> Task<> {
    try {
      co_await client.drained();
      if (missed > 0) send_result(client, fmt::format("brood: {} lines were skipped\n", std::exchange(missed, 0)));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has left.
    }
  };
  Task<> catching_up;
  const auto following = log.appended.subscribe([&](const std::string& lines) {
    try {
      if (catching_up.pending()) {
        missed += detail::count_lines(lines);
      } else if (!send_result(client, lines)) {
        catching_up = catch_up();
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has left.
    }
  });
  co_await client.receive();
}

/// Nothing if it is another command.
std::optional<Deploy> deploy_in(const ControlRequest& request) {
  using enum Deploy::Kind;
  const std::map<std::string, Deploy::Kind> kinds{{"reload", reload},
                                                  {"canary", reload},
                                                  {"restart", restart},
                                                  {"rollback", rollback},
                                                  {"redeploy", request.restart == true ? restart : reload}};
  const auto kind = kinds.find(request.command);
  if (kind == kinds.end()) return std::nullopt;
  Deploy deploy{kind->second, request.rolling == true, request.force == true};
  deploy.canary_share = request.share;
  deploy.launch = unescape_bytes(request.launch).as<std::optional<AppLaunch>>();
  if (!request.variables.is_nullish()) deploy.variables = unescape_bytes(request.variables).as<Env>();
  return deploy;
}

Task<Value> perform(Channel& client, const ControlRequest& request, ManagedApp& app) {
  const auto& command = request.command;
  if (command == "status") co_return app.status();
  if (command == "logs") co_return std::string(app.log().recent(request.lines.value_or(0)));
  if (command == "systemd") co_return app.unit();
  if (command == "store") co_return app.store_socket();
  if (command == "why") co_return co_await app.history().read();
  if (command == "profile") {
    co_await serve_profile(client, request, app.supervisor());
    co_return nullptr;
  }
  if (command == "promote") co_return co_await app.promote(request.share.value_or(1));
  if (command == "scale") co_return co_await app.scale(request.workers.value_or(0));
  if (command == "upgrade") co_return co_await app.upgrade(unescape_bytes(request.program).as<std::string>());
  if (const auto deploy = deploy_in(request)) co_return co_await app.deploy(*deploy);
  if (command != "stop")
    throw Error(std::errc::not_supported, "there is no command", command, "its supervisor may be older");
  app.stop();
  co_return nullptr;
}

Task<> serve_client(Stream stream, ManagedApp& app) {
  Channel client(std::move(stream));
  Event<std::string>::Subscription on_stopped;
  try {
    while (const auto message = co_await client.receive()) {
      ControlRequest request;
      try {
        request = message->value.as<ControlRequest>();
        auto result = co_await perform(client, request, app);
        send_result(client, std::move(result));
      } catch (const std::exception& error) {
        client.send(Object{{"error", error.what()}, {"moved", app.has_moved()}});
      }
      if (request.command == "stop")
        on_stopped = app.stopped.subscribe([&](const std::string& cuts) { send_if_there(client, cuts); });
      if (request.follow == true) co_await follow_log(client, app.log());
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has left, or does not speak the protocol.
  }
}

}  // namespace

Task<> serve_control(ControlListener& listener, ManagedApp& app) {
  TaskGroup clients;
  auto serving = listener.serve([&](Stream stream) { clients.add(serve_client(std::move(stream), app)); });
  co_await serving;
  co_await clients.wait();
}

}  // namespace brood::app
