#pragma once

#include "supervisor/status.hpp"

namespace brood::supervisor {

/// In the text format, version 0.0.4.
std::string to_prometheus(const AppStatus& app);

}  // namespace brood::supervisor
