#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <csignal>
#include <cstdio>

#include "arguments.hpp"
#include "base/passwords.hpp"
#include "commands.hpp"
#include "console.hpp"

namespace brood::cli {
namespace {

constexpr int bad_usage = 2;

void add_every_command(CLI::App& brood, ExitCodes& exit) {
  add_cluster_command(brood, exit);
  add_apply_command(brood, exit);
  add_status_command(brood, exit);
  add_control_commands(brood, exit);
  add_logs_command(brood, exit);
  add_why_command(brood);
  add_profile_command(brood);
  add_store_command(brood, exit);
  add_boot_commands(brood, exit);
  add_supervisor_commands(brood, exit);
  add_search_command(brood, exit);
  add_each_command(brood, exit);
  add_completion_command(brood);
  add_man_command(brood);
}

int dispatch(const std::vector<std::string>& words, ExitCodes& exit) {
  CLI::App brood("Runs Node servers and other programs on every core.\n\n  brood cluster server.js\n", "brood");
  brood.set_version_flag("--version", "brood " BROOD_VERSION);
  brood.require_subcommand(0, 1);
  // Defining them all takes longer than a small search, and these two are the ones that scripts run in loops.
  const auto first_word = words.empty() ? std::string() : words.front();
  if (first_word == "search") {
    add_search_command(brood, exit);
  } else if (first_word == "each") {
    add_each_command(brood, exit);
  } else {
    add_every_command(brood, exit);
  }
  try {
    parse_verbatim(brood, words);
  } catch (const CLI::Success& request) {
    return brood.exit(request);
  } catch (const CLI::ParseError& error) {
    print_error(detail::without_passwords_of(words, message_of(error)) + " (see --help)");
    return bad_usage;
  } catch (const Error& error) {
    if (is_lost_reader(error)) die_of(SIGPIPE);
    throw;
  }
  if (!brood.get_subcommands().empty()) return exit.code;
  (void)std::fputs(brood.help().c_str(), stderr);
  return bad_usage;
}

}  // namespace
}  // namespace brood::cli

int main(int argc, char** argv) {
  (void)std::signal(SIGPIPE, SIG_IGN);  // Losing the reader of its log must not end a supervisor.
  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  brood::cli::ExitCodes exit;
  try {
    return brood::cli::dispatch(words, exit);
  } catch (const std::exception& error) {
    brood::cli::print_error(brood::detail::without_passwords_of(words, error.what()));
    return exit.on_error;
  }
}
