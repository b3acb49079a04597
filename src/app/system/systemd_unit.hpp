#pragma once

#include "app/config/app_config.hpp"

namespace brood::app {

/// A unit that runs the app as it was started, as this user.
std::string systemd_unit(const AppConfig& app);

/// The unit that runs `brood resurrect` at boot, and `brood shutdown` at the end, as this user.
std::string startup_unit();

/// Whether systemd is to start a unit that `systemd_unit` made for the app of that name and folder.
bool has_enabled_unit(const std::string& name, const std::filesystem::path& cwd);

/// This program as it was called, if that is still there, since a link to it outlasts an upgrade and its file may not.
/// `cwd` is where it was called.
std::string installed_program(const std::filesystem::path& cwd);

}  // namespace brood::app
