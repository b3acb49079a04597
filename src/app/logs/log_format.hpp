#pragma once

#include "app/config/app_options.hpp"

namespace brood::app {

/// The supervisor's own words as a line, with the time.
std::string own_line(std::string_view text);

/// Puts the time before each line, or makes each the JSON object that pm2 would. `type` is "out" or "err".
std::string format_lines(const LogConfig& config, std::string lines, std::string_view type, int slot);

/// `own_line`, in the form that the app's lines have.
std::string format_own_line(const LogConfig& config, std::string_view text);

}  // namespace brood::app
