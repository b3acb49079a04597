#pragma once

#include <brood/value/value.hpp>

#include "app/config/app_options.hpp"

namespace brood::app {

/// Whether pm2 would take the file for a list of apps.
bool is_ecosystem_file(const std::filesystem::path& path);

/// What the file exports. Unless it is YAML it is JavaScript, so `node` runs it, in `cwd`.
Value load_ecosystem_file(const std::string& path, const std::filesystem::path& cwd, const std::string& node);

/// The apps, with pm2's meaning for what they omit. Each has a name. `env_name` chooses among the `env_*` keys, and
/// `only`, unless it is empty, among the apps: the others may have faults.
std::vector<AppOptions> read_ecosystem(const Value& exported, const std::filesystem::path& cwd,
                                       const std::string& env_name, const std::string& only);

}  // namespace brood::app
