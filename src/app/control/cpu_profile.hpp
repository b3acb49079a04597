#pragma once

#include <brood/value/value.hpp>

namespace brood::app {

/// A table of the functions in which a V8 CPU profile spent the most time, not counting their callees.
std::string hottest_functions(const Value& profile);

}  // namespace brood::app
