#pragma once

#include <filesystem>
#include <map>

#include <brood/base/env.hpp>
#include <brood/value/value.hpp>

namespace brood::app {

/// A folder with a package.json, as npm sees it.
struct Package {
  /// The nearest one at or above `folder`. Without any, `folder` with an empty manifest.
  static Package around(const std::filesystem::path& folder);

  /// By its name or its path. Throws if there is none.
  [[nodiscard]] Package workspace(const std::string& wanted) const;
  [[nodiscard]] std::optional<std::string> script(const std::string& name) const;

  /// Adds what npm gives its scripts: PATH, `npm_package_*`, and from `flags` and the .npmrc files `npm_config_*` and
  /// NODE_OPTIONS.
  void add_variables(Env& env, const std::map<std::string, std::string>& flags) const;

  std::filesystem::path folder;
  Value manifest;
};

/// The settings of an .npmrc that are neither credentials nor for one registry, with each `${NAME}` filled in.
std::map<std::string, std::string> parse_npmrc(std::string_view text, const Env& env);

}  // namespace brood::app
