#pragma once

#include <string>
#include <vector>

namespace brood::detail {

/// By its name while that still leads to the running binary, so that `ps` shows the name.
std::string own_program();

std::vector<std::string> own_arguments();

}  // namespace brood::detail
