#include "app/config/ecosystem.hpp"
#include "app/launch.hpp"
#include "cluster/own_command.hpp"
#include "cluster_options.hpp"

namespace brood::cli {
namespace {

std::vector<std::string> option_words_before(const app::AppSource& source) {
  auto words = detail::own_arguments();
  words.resize(words.size() - source.args.size() - 1);
  words.erase(words.begin());
  std::erase_if(words, [](const auto& word) { return word == "--detach" || word == "-d"; });
  return words;
}

/// pm2's users write these after the file.
void take_trailing_options(app::AppSource& source) {
  auto& words = source.args;
  while (app::is_ecosystem_file(source.path) && words.size() >= 2 && (words[0] == "--env" || words[0] == "--only")) {
    (words[0] == "--env" ? source.env_name : source.only) = words[1];
    source.option_words.insert(source.option_words.end(), words.begin(), words.begin() + 2);
    words.erase(words.begin(), words.begin() + 2);
  }
}

int run_cluster(app::AppSource source) {
  source.cwd = app::logical_cwd();
  source.option_words = option_words_before(source);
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
  command.add_option("ARGS", arguments->args, "The app's own arguments")->type_name("");
  command.add_flag("-d,--detach", arguments->detach, "Return once the app is ready, and leave it running");
  command.add_option("--env", arguments->env_name, "Use an ecosystem file's env_NAME")->type_name("NAME");
  command.add_option("--only", arguments->only, "Run one app of an ecosystem file")->type_name("NAME");
  add_app_options(command, arguments->overrides);
  command.callback([arguments, &exit] { exit.code = run_cluster(*arguments); });
}

}  // namespace brood::cli
