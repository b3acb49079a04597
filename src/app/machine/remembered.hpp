#pragma once

#include "app/control/status.hpp"
#include "app/system/record.hpp"

// What can be said of an app that is not running.

namespace brood::app {

AppStatus remembered_status(const AppRecord& record);

/// The end of each of its log files.
std::string remembered_lines(const AppRecord& record, std::size_t count);

}  // namespace brood::app
