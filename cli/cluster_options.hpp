#pragma once

#include "app/config/app_source.hpp"
#include "commands.hpp"

namespace brood::cli {

/// `--env`, `--only` and every option of an app. They fill in the source, but for its path and arguments.
void add_source_options(CLI::App& command, app::AppSource& source);

/// An `app::OptionParser`.
app::Overrides parse_app_options(const std::vector<std::string>& words);

}  // namespace brood::cli
