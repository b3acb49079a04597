#include "commands.hpp"

#include <unistd.h>

#include <csignal>

#include <brood/core/env.hpp>

#include "io/blocking_io.hpp"

namespace brood::cli {

namespace {

std::map<const CLI::App*, std::string>& examples() {
  static std::map<const CLI::App*, std::string> by_command;
  return by_command;
}

}  // namespace

const std::string& example_of(const CLI::App& command) { return examples().at(&command); }

CLI::App& add_command(CLI::App& brood, const std::string& name, const std::string& summary,
                      const std::string& example) {
  auto* command = brood.add_subcommand(name, summary);
  examples()[command] = example;
  // Only once it has been chosen, so that the list of commands keeps to a line for each.
  command->preparse_callback([=](std::size_t) { command->description(summary + ".\n\n  " + example + "\n"); });
  return *command;
}

bool wants_colour(int fd) {
  return isatty(fd) != 0 && get_env("NO_COLOR").value_or("").empty() && get_env("TERM") != "dumb";
}

bool is_ignored(int signal) {
  struct sigaction action{};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

void die_of(int signal) {
  (void)std::signal(signal, SIG_DFL);
  (void)std::raise(signal);
  std::_Exit(128 + signal);
}

void print(std::string_view text) { detail::write_all(STDOUT_FILENO, text, "the output"); }

}  // namespace brood::cli
