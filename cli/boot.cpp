// The commands that bring detached apps back after the machine has been down.

#include <brood/core/loop.hpp>

#include "app/machine/operations.hpp"
#include "app/system/systemd_unit.hpp"
#include "app_command.hpp"
#include "console.hpp"

namespace brood::cli {
namespace {

bool is_down(const app::KnownApp& app) { return !app.running && app::is_wanted(app); }
bool is_up(const app::KnownApp& app) { return app.running && app::is_wanted(app); }

Task<bool> resurrect() {
  auto known = co_await app::KnownApps::list();
  std::ranges::for_each(known.faults, print_error);
  const auto apps = known.all(is_down);
  if (apps.empty()) print("No app needs to be started.\n");
  // One that is slow to fail must not keep the others down.
  const AppAction action{.perform = app::resurrect_app, .at_once = true};
  const bool is_well = co_await perform_on(apps, action);
  co_return is_well&& known.faults.empty();
}

Task<bool> shut_down() {
  auto known = co_await app::KnownApps::list();
  const AppAction action{.perform = app::shut_down_app, .at_once = true};
  co_return co_await perform_on(known.all(is_up), action);
}

}  // namespace

void add_boot_commands(CLI::App& brood, ExitCodes& exit) {
  add_command(brood, "resurrect", "Start the detached apps that are down, and that nobody stopped", "brood resurrect")
      .callback([&exit] { exit.code = run(resurrect) ? 0 : 1; });
  add_command(brood, "shutdown", "Stop the detached apps until the next `resurrect`", "brood shutdown")
      .callback([&exit] { exit.code = run(shut_down) ? 0 : 1; });
  add_command(brood, "startup", "Print the systemd unit that runs `resurrect` at boot",
              "brood startup | sudo tee /etc/systemd/system/brood.service")
      .callback([] { print(app::startup_unit()); });
}

}  // namespace brood::cli
