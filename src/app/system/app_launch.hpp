#pragma once

#include "app/config/app_source.hpp"
#include "app/system/exact_json.hpp"

namespace brood::app {

/// Reads `AppSource::option_words` again. Only the command line knows how.
using OptionParser = Overrides (*)(const std::vector<std::string>& words);

/// An `AppSource` and the variables that it is read with, as data that can be stored or sent.
struct AppLaunch {
  static AppLaunch of(const AppSource& source, Env variables) {
    return {source.path, source.args,         source.cwd,    source.env_name,
            source.only, source.option_words, source.detach, std::move(variables)};
  }

  [[nodiscard]] AppSource to_source(OptionParser parse_options) const {
    AppSource source;
    source.path = path;
    source.args = args;
    source.cwd = cwd;
    source.env_name = env_name;
    source.only = only;
    source.detach = detach;
    source.overrides = parse_options(options);
    source.option_words = options;
    return source;
  }

  std::string path;
  std::vector<std::string> args;
  std::filesystem::path cwd;
  std::string env_name;
  std::string only;
  std::vector<std::string> options;
  bool detach = false;
  Env variables;
  BROOD_FIELDS(path, args, cwd, env_name, only, options, detach, variables)
};

}  // namespace brood::app
