#pragma once

#include "app/config/app.hpp"

namespace brood::app {

/// A unit that runs `brood ARGUMENTS` in `cwd`, as this user.
std::string systemd_unit(const App& app, const std::vector<std::string>& arguments, const std::filesystem::path& cwd);

}  // namespace brood::app
