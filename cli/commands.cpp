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

CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& value, const std::string& help,
                        std::function<void(const std::string&)> use) {
  // Not as the option's callback, to which CLI11 2.2 and later give `{}` with a separator of their own after it.
  const auto parse = [use = std::move(use)](const std::string& text) {
    try {
      use(text);
    } catch (const Error& error) {
      throw CLI::ValidationError(error.what());
    }
  };
  return command.add_option(name, CLI::callback_t(), help)->each(parse)->type_name(value)->take_all();
}

CLI::Option* add_words(CLI::App& command, const std::string& name, std::vector<std::string>& words,
                       const std::string& help) {
  return add_parsed(command, name, "", help, [&words](const std::string& word) { words.push_back(word); })
      ->expected(1, -1)
      ->allow_extra_args();
}

}  // namespace brood::cli
