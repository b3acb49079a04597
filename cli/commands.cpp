#include "commands.hpp"

namespace brood::cli {

namespace {

std::map<const CLI::App*, std::string>& examples() {
  static std::map<const CLI::App*, std::string> by_command;
  return by_command;
}

}  // namespace

const std::string& example_of(const CLI::App& command) { return examples().at(&command); }

std::vector<const CLI::App*> commands_of(const CLI::App& brood) {
  return brood.get_subcommands([](const CLI::App* command) { return !command->get_group().empty(); });
}

CLI::App& add_command(CLI::App& brood, const std::string& name, const std::string& summary,
                      const std::string& example) {
  auto* command = brood.add_subcommand(name, summary);
  examples()[command] = example;
  // Only once it has been chosen, so that the list of commands keeps to a line for each.
  command->preparse_callback([=](std::size_t) { command->description(summary + ".\n\n  " + example + "\n"); });
  return *command;
}

}  // namespace brood::cli
