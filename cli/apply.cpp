#include "app/machine/apply.hpp"

#include <brood/core/loop.hpp>

#include "app_command.hpp"
#include "cluster_options.hpp"

namespace brood::cli {
namespace {

struct ApplyArguments {
  app::AppSource source;
  bool reruns_jobs = false;
};

Task<bool> apply_file(const ApplyArguments& arguments) {
  auto known = co_await app::KnownApps::list();
  const auto plan = app::plan_apps(arguments.source, known);
  bool is_well = true;
  for (const auto& planned : plan) is_well &= co_await report(app::apply_app(planned, arguments.reruns_jobs));
  co_return is_well;
}

}  // namespace

void add_apply_command(CLI::App& brood, ExitCodes& exit) {
  const auto arguments = std::make_shared<ApplyArguments>();
  auto& command = add_command(brood, "apply", "Start the apps of an ecosystem file, and reload those that run",
                              "brood apply ecosystem.config.js --env production");
  command.add_option("FILE", arguments->source.path, "An ecosystem file")->required()->type_name("");
  command.add_flag("--rerun", arguments->reruns_jobs, "Run its jobs now, even those that have finished");
  add_source_options(command, arguments->source);
  command.final_callback([arguments, &exit] { exit.code = run([&] { return apply_file(*arguments); }) ? 0 : 1; });
}

}  // namespace brood::cli
