#include <span>

#include "app/config/ecosystem.hpp"
#include "app/launch.hpp"
#include "cluster_options.hpp"

namespace brood::cli {
namespace {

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

/// pm2's users write these after the file.
void take_trailing_options(app::AppSource& source) {
  auto& words = source.args;
  while (app::is_ecosystem_file(source.path) && words.size() >= 2 && (words[0] == "--env" || words[0] == "--only")) {
    (words[0] == "--env" ? source.env_name : source.only) = words[1];
    words.erase(words.begin(), words.begin() + 2);
  }
}

int run_cluster(app::AppSource source) {
  source.cwd = app::logical_cwd();
  take_trailing_options(source);
  return app::launch_apps(source);
}

}  // namespace

void add_cluster_command(CLI::App& brood, ExitCodes& exit) {
  const auto arguments = std::make_shared<app::AppSource>();
  auto& command = add_command(brood, "cluster", "Run a server on every core, and keep it running",
                              "brood cluster -w 4 server.js --port 8080");
  command.footer("Options after APP belong to the app.");
  command.positionals_at_end();
  command.add_option("APP", arguments->path, "A script, a package's folder, an ecosystem file or a program")
      ->required()
      ->type_name("");
  add_words(command, "ARGS", arguments->args, "The app's own arguments");
  command.add_flag("-d,--detach", arguments->detach, "Return once the app is ready, and leave it running");
  command.add_option("--env", arguments->env_name, "Use an ecosystem file's env_NAME")->type_name("NAME");
  command.add_option("--only", arguments->only, "Run one app of an ecosystem file")->type_name("NAME");
  const auto first_of_app = command.get_options().size();
  add_app_options(command, arguments->overrides);
  command.callback([arguments, first_of_app, &command, &exit] {
    const auto options = std::as_const(command).get_options();
    arguments->option_words = words_of(std::span(options).subspan(first_of_app));
    exit.code = run_cluster(*arguments);
  });
}

}  // namespace brood::cli
