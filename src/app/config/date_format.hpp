#pragma once

#include <chrono>
#include <string>

namespace brood::app {

inline constexpr std::string_view usual_date_format = "YYYY-MM-DDTHH:mm:ss";

/// Local time, in the notation of Day.js that pm2 uses: "ddd D MMM YYYY [at] HH:mm:ss.SSS Z".
std::string format_date(std::string_view format,
                        std::chrono::system_clock::time_point time = std::chrono::system_clock::now());

}  // namespace brood::app
