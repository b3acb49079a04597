#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <csignal>
#include <cstdio>

#include "commands.hpp"

namespace {

constexpr int failure = 1;
constexpr int bad_usage = 2;

int dispatch(int argc, char** argv) {
  CLI::App brood("Runs Node servers and other programs on every core.\n\n  brood cluster server.js\n", "brood");
  brood.set_version_flag("--version", "brood " BROOD_VERSION);
  brood.require_subcommand(0, 1);
  int exit_code = 0;
  brood::cli::add_cluster_command(brood, exit_code);
  brood::cli::add_status_command(brood, exit_code);
  brood::cli::add_control_commands(brood);
  try {
    brood.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return brood.exit(request);
  } catch (const CLI::ParseError& error) {
    (void)std::fprintf(stderr, "brood: %s (see --help)\n", error.what());
    return bad_usage;
  }
  if (!brood.get_subcommands().empty()) return exit_code;
  (void)std::fputs(brood.help().c_str(), stderr);
  return bad_usage;
}

}  // namespace

int main(int argc, char** argv) {
  (void)std::signal(SIGPIPE, SIG_IGN);  // Losing the reader of its log must not end a supervisor.
  try {
    return dispatch(argc, argv);
  } catch (const std::exception& error) {
    const auto* own = dynamic_cast<const brood::Error*>(&error);
    if (own != nullptr && own->code() == std::errc::broken_pipe && own->operation() == "write") return 128 + SIGPIPE;
    (void)std::fprintf(stderr, "brood: %s\n", error.what());
    return failure;
  }
}
