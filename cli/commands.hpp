#pragma once

#include <CLI/App.hpp>
#if __has_include(<CLI/ExtraValidators.hpp>)  // Newer versions keep `IsMember` apart.
#include <CLI/ExtraValidators.hpp>
#endif

#include <brood/base/error.hpp>

namespace brood::cli {

struct ExitCodes {
  int code = 0;
  /// For an exception that ends the command.
  int on_error = 1;
};

/// Each adds subcommands that run when they are parsed.
void add_cluster_command(CLI::App& brood, ExitCodes& exit);
void add_status_command(CLI::App& brood, ExitCodes& exit);
void add_apply_command(CLI::App& brood, ExitCodes& exit);
void add_control_commands(CLI::App& brood, ExitCodes& exit);
void add_logs_command(CLI::App& brood, ExitCodes& exit);
void add_boot_commands(CLI::App& brood, ExitCodes& exit);
/// Those that only Brood runs, and the help leaves out.
void add_supervisor_commands(CLI::App& brood, ExitCodes& exit);
void add_store_command(CLI::App& brood, ExitCodes& exit);
void add_why_command(CLI::App& brood);
void add_profile_command(CLI::App& brood);
void add_search_command(CLI::App& brood, ExitCodes& exit);
void add_each_command(CLI::App& brood, ExitCodes& exit);

/// Last, since they describe the others.
void add_completion_command(CLI::App& brood);
void add_man_command(CLI::App& brood);

/// A subcommand whose help opens with what it does and an example.
CLI::App& add_command(CLI::App& brood, const std::string& name, const std::string& summary, const std::string& example);

const std::string& example_of(const CLI::App& command);
/// Those that the help lists.
std::vector<const CLI::App*> commands_of(const CLI::App& brood);

/// An option whose text `use` acts on, or refuses with an `Error`. It may be given more than once.
CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& value, const std::string& help,
                        std::function<void(const std::string&)> use);

/// An argument that takes all the words that are left.
CLI::Option* add_words(CLI::App& command, const std::string& name, std::vector<std::string>& words,
                       const std::string& help);

}  // namespace brood::cli
