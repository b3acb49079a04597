#include "app/config/ecosystem.hpp"
#include "app/launch.hpp"
#include "cluster_options.hpp"

namespace brood::cli {
namespace {

/// pm2's users write these after the file.
void take_trailing_options(app::AppSource& source) {
  auto& words = source.args;
  while (app::is_ecosystem_file(source.path) && words.size() >= 2 && (words[0] == "--env" || words[0] == "--only")) {
    (words[0] == "--env" ? source.env_name : source.only) = words[1];
    words.erase(words.begin(), words.begin() + 2);
  }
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
  add_source_options(command, *arguments);
  command.final_callback([arguments, &exit] {
    take_trailing_options(*arguments);
    exit.code = app::launch_apps(*arguments, parse_app_options);
  });
}

}  // namespace brood::cli
