#pragma once

#include "app/config/app_source.hpp"
#include "commands.hpp"

namespace brood::cli {

void add_app_options(CLI::App& command, app::Overrides& overrides);

}  // namespace brood::cli
