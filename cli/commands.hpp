#pragma once

#include <CLI/App.hpp>

namespace brood::cli {

/// Each adds a subcommand that runs when it is parsed, and sets `exit_code`.
void add_cluster_command(CLI::App& brood, int& exit_code);

}  // namespace brood::cli
