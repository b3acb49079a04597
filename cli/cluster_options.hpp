#pragma once

#include <functional>

#include "app/config/app_config.hpp"
#include "commands.hpp"

namespace brood::cli {

/// What the options that were given do to an app's configuration. Those that were not given leave an ecosystem
/// file's choices alone.
using Overrides = std::vector<std::function<void(app::AppConfig&)>>;

void add_app_options(CLI::App& command, Overrides& overrides);

}  // namespace brood::cli
