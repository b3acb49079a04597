#pragma once

#include <brood/value/value.hpp>

#include "app/config/app_options.hpp"

namespace brood::app {

inline constexpr std::string_view needs_file_server =
    "asks for pm2's own file server; install the package serve, and write script: 'npx serve FOLDER'";

/// What `--only` knows an entry by.
std::string ecosystem_app_name(const Value& app);

/// One entry of an ecosystem file. `deploy_env` is the `env` of the file's `deploy` block for `env_name`.
AppOptions read_ecosystem_app(const Value& app, const std::filesystem::path& cwd, const std::string& env_name,
                              const Value& deploy_env);

}  // namespace brood::app
