#pragma once

#include <string>

namespace brood::detail {

/// "2027-01-04 22:30:05", for seconds since 1970.
std::string local_time(double time);

/// "45s", "3m05s", "2h30m", "4d01h".
std::string brief_time(double seconds);

}  // namespace brood::detail
