#pragma once

#include "app/control/status.hpp"
#include "front/request_counts.hpp"

namespace brood::app {

/// In the text format, version 0.0.4.
std::string to_prometheus(const AppStatus& app);
std::string to_prometheus(std::string_view app_name, const detail::front::RequestCounts& counts);

}  // namespace brood::app
