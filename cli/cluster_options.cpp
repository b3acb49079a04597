#include "cluster_options.hpp"

#include "app/config/own_options.hpp"

namespace brood::cli {
namespace {

CLI::Option* add_own_option(CLI::App& command, const app::OwnOption& option, app::Overrides& overrides) {
  const auto record = [set = option.set, &overrides](const std::string& text) {
    app::AppOptions trial;
    set(trial, text);  // So that a bad value is a fault of usage.
    overrides.emplace_back([set, text](app::AppOptions& options) { set(options, text); });
  };
  const std::string names(option.names);
  const std::string help(option.help);
  if (option.value.empty()) return command.add_flag_callback(names, [record] { record(""); }, help);
  return add_parsed(command, names, std::string(option.value), help, record);
}

}  // namespace

void add_app_options(CLI::App& command, app::Overrides& overrides) {
  for (const auto& [title, options] : app::own_options()) {
    for (const auto& option : options) add_own_option(command, option, overrides)->group(std::string(title));
  }
}

}  // namespace brood::cli
