// The commands that only Brood runs. One binary runs them of another, so their words must not change.

#include "app/launch.hpp"
#include "app/system/guardian.hpp"
#include "cluster_options.hpp"

namespace brood::cli {

void add_supervisor_commands(CLI::App& brood, ExitCodes& exit) {
  struct Arguments {
    std::string text;
    int number = 0;
    bool flag = false;
  };
  const auto given = std::make_shared<Arguments>();

  auto* revive = brood.add_subcommand("revive")->group("");
  revive->add_option("RECORD", given->text)->required();
  revive->add_flag("--keep-schedule", given->flag);
  revive->callback([given, &exit] { exit.code = app::revive_app(given->text, given->flag, parse_app_options); });

  auto* succeed = brood.add_subcommand("succeed")->group("");
  succeed->add_option("FD", given->number)->required();
  succeed->add_flag("--orphan", given->flag);
  succeed->callback(
      [given, &exit] { exit.code = app::succeed_supervisor(given->number, given->flag, parse_app_options); });

  auto* guard = brood.add_subcommand("guard")->group("");
  guard->add_option("APP", given->text)->required();
  guard->add_option("PID", given->number)->required();
  guard->callback([given, &exit] { exit.code = app::guard_running_supervisor(given->text, given->number); });
}

}  // namespace brood::cli
