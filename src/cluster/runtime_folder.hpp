#pragma once

#include <filesystem>

namespace brood::detail {

/// A folder that only this user can enter, made if need be, for files that matter only while apps run.
std::filesystem::path runtime_folder();

}  // namespace brood::detail
