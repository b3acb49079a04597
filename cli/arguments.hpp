#pragma once

#include <CLI/App.hpp>

namespace brood::cli {

/// Parses the words that follow the program's name, and runs the command that they choose.
///
/// Every argument and every option's value arrives byte for byte. Left alone, CLI11 splits `[a,b]` into a list, ends
/// a command at `++`, and gives `--id=` the next word.
void parse_verbatim(CLI::App& brood, const std::vector<std::string>& words);

/// What to tell the user of an error from `parse_verbatim`.
std::string message_of(const CLI::ParseError& error);

}  // namespace brood::cli
