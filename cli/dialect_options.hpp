#pragma once

#include <brood/csv/search.hpp>

#include "commands.hpp"

namespace brood::cli {

/// One ASCII character, or "tab".
char parse_character(const std::string& text);

/// How a CSV file is written, but for its delimiter. Both must outlive the command.
std::vector<CLI::Option*> add_dialect_options(CLI::App& command, csv::SearchOptions& options, std::string& encoding);

}  // namespace brood::cli
