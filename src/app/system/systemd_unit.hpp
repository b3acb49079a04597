#pragma once

#include "app/config/app_config.hpp"

namespace brood::app {

/// A unit that runs the app as it was started, as this user.
std::string systemd_unit(const AppConfig& app);

}  // namespace brood::app
