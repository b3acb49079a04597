#include "cluster_options.hpp"

#include <span>

#include "app/config/own_options.hpp"
#include "arguments.hpp"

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

void add_app_options(CLI::App& command, app::Overrides& overrides) {
  for (const auto& [title, options] : app::own_options()) {
    for (const auto& option : options) add_own_option(command, option, overrides)->group(std::string(title));
  }
}

/// The app's options that were given, each by its long name.
std::vector<std::string> words_of(std::span<const CLI::Option* const> options) {
  std::vector<std::string> words;
  for (const auto* option : options) {
    for (const auto& value : option->results()) {
      words.push_back("--" + option->get_lnames().front());
      if (option->get_items_expected_max() > 0) words.push_back(value);
      if (option->get_items_expected_max() == 0 && value != "true") words.back() += "=" + value;
    }
  }
  return words;
}

}  // namespace

void add_source_options(CLI::App& command, app::AppSource& source) {
  command.add_option("--env", source.env_name, "Use an ecosystem file's env_NAME")->type_name("NAME");
  command.add_option("--only", source.only, "Just these apps of an ecosystem file")->type_name("A,B");
  const auto first_of_app = command.get_options().size();
  add_app_options(command, source.overrides);
  command.parse_complete_callback([&command, &source, first_of_app] {
    const auto options = std::as_const(command).get_options();
    source.option_words = words_of(std::span(options).subspan(first_of_app));
    source.cwd = app::logical_cwd();
  });
}

app::Overrides parse_app_options(const std::vector<std::string>& words) {
  app::Overrides overrides;
  CLI::App options;
  add_app_options(options, overrides);
  parse_verbatim(options, words);
  return overrides;
}

}  // namespace brood::cli
