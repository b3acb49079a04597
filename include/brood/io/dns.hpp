#pragma once

#include <string>
#include <vector>

#include <brood/core/task.hpp>

namespace brood {

/// The IP addresses of a host, in the system's order of preference, looked up on the thread pool.
/// Cancelling it abandons the lookup.
Task<std::vector<std::string>> lookup(std::string host);

}  // namespace brood
