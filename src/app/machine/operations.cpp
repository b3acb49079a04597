#include "app/machine/operations.hpp"

#include <fmt/core.h>

#include <brood/process/child_process.hpp>

#include "app/control/history.hpp"
#include "app/system/systemd_unit.hpp"
#include "base/runtime_folder.hpp"
#include "base/text.hpp"
#include "process/process_ended.hpp"
#include "store/host/host_claim.hpp"

namespace brood::app {
namespace {

namespace fs = std::filesystem;

Task<std::string> revive(KnownApp& app, bool keeps_schedule) {
  std::vector<std::string> words{"revive", app.record->file()};
  if (keeps_schedule) words.emplace_back("--keep-schedule");
  co_await detach_app(app.name, std::move(words), app.record->launch);
  co_return "";
}

/// Empty if it was not running.
Task<std::string> stop_supervisor(KnownApp& app) {
  const ControlRequest request{.command = "stop"};
  const auto answer = co_await app.ask_if_running(request);
  if (!answer) co_return "";
  auto ended = detail::process_ended(app.supervisor().pid);
  const auto last = co_await app.supervisor().channel.receive();
  const auto cuts = last ? last->value["result"].as<std::string>() : "";
  co_await ended;
  co_return detail::join_clauses({app.name + " has stopped", cuts});
}

std::string delete_store(const AppRecord& record) {
  const auto lock = detail::lock_state_folder({"", record.name, record.state_name});
  if (!lock)
    throw Error(std::errc::device_or_resource_busy, "cannot delete the store of", record.name,
                "another program has it open");
  fs::remove_all(detail::state_folder(record.state_name) / "store");
  return record.is_store_on_redis ? "its keys on Redis are left, since other machines may use them" : "so is its store";
}

}  // namespace

Task<> detach_app(std::string name, std::vector<std::string> words, const AppLaunch& launch) {
  auto variables = launch.variables;
  variables.set("PWD", launch.cwd.native());
  std::error_code absent;
  if (!is_directory(launch.cwd, absent))
    throw Error(std::errc::no_such_file_or_directory, "cannot start", name,
                fmt::format("its folder {} has gone", launch.cwd.native()));
  auto child =
      spawn(installed_program(logical_cwd()), std::move(words),
            {.cwd = launch.cwd.native(), .env = variables, .stdio = {Stdio::ignore, Stdio::inherit, Stdio::inherit}});
  const auto status = co_await child.wait();
  if (!status.ok()) throw Error(std::errc::no_child_process, name, "", "it has failed");
}

Task<std::string> deploy_app(KnownApp& app, ControlRequest request, bool updates_variables) {
  if (!app.running && request.command == "restart") {
    if (updates_variables) update_variables(app.record->launch.variables, Env::current());
    if (updates_variables || request.force == true) {
      app.record->last_good.reset();
      write_record(*app.record);
    }
    co_return co_await revive(app, false);
  }
  if (updates_variables) {
    request.restart = std::exchange(request.command, "redeploy") == "restart";
    request.variables = escape_bytes(Env::current());
  }
  if (request.share && request.command != "promote") request.command = "canary";
  co_return (co_await app.supervisor().ask(request)).as<std::string>();
}

Task<std::string> start_app(KnownApp& app) {
  if (app.running) co_return app.name + " is already running";
  co_return co_await revive(app, false);
}

Task<std::string> stop_app(KnownApp& app) {
  if (auto stopped = co_await stop_supervisor(app); !stopped.empty()) co_return stopped;
  if (app.record && app.record->state == AppRecord::wanted) {
    app.record->state = AppRecord::stopped;
    write_record(*app.record);
  }
  co_return app.name + " is not running, and stays stopped";
}

Task<std::string> delete_app(KnownApp& app, bool with_store) {
  if (with_store && !app.record)
    throw Error(std::errc::invalid_argument, "cannot delete the store of", app.name, "it is not a detached app");
  const auto stopped = co_await stop_supervisor(app);
  if (!app.record) co_return stopped;
  const auto folder = detail::state_folder(app.record->state_name);
  const auto of_store = with_store ? delete_store(*app.record) : "its store is kept";
  fs::remove(history_file(folder));
  fs::remove(app.record->file());
  co_return detail::join_clauses({stopped, app.name + " is deleted", of_store});
}

Task<std::string> upgrade_app(KnownApp& app) {
  const ControlRequest request{.command = "upgrade", .program = escape_bytes(installed_program(logical_cwd()))};
  co_return (co_await app.supervisor().ask(request)).as<std::string>();
}

bool is_wanted(const KnownApp& app) {
  return app.record && app.record->state == AppRecord::wanted && !app.record->has_unit &&
         !has_enabled_unit(app.name, app.record->launch.cwd);
}

Task<std::string> resurrect_app(KnownApp& app) { return revive(app, true); }

Task<std::string> shut_down_app(KnownApp& app) {
  auto ended = detail::process_ended(app.running->pid);
  kill(app.running->pid, SIGTERM);
  co_await ended;
  co_return app.name + " has stopped, until `brood resurrect`";
}

}  // namespace brood::app
