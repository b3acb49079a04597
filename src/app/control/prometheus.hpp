#pragma once

#include "app/control/status.hpp"

namespace brood::app {

/// In the text format, version 0.0.4.
std::string to_prometheus(const AppStatus& app);

}  // namespace brood::app
