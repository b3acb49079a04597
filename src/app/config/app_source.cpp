#include "app/config/app_source.hpp"

#include "app/config/ecosystem.hpp"

namespace brood::app {

std::vector<AppOptions> AppSource::read() const {
  const auto apply_overrides = [this](AppOptions& options) {
    for (const auto& apply : overrides) apply(options);
    for (auto* log : {&options.logs.out, &options.logs.err}) {
      if (!log->empty()) *log = cwd / *log;
    }
    if (options.node.find('/') != std::string::npos) options.node = cwd / options.node;
    for (auto& file : options.env_files) file = cwd / file;
  };
  AppOptions given;
  given.path = path;
  given.args = args;
  given.cwd = cwd;
  apply_overrides(given);
  if (!is_ecosystem_file(path)) {
    if (!env_name.empty() || !only.empty())
      throw Error(std::errc::invalid_argument, "cannot use", "--env or --only", "they are for an ecosystem file");
    return {given};
  }
  if (!args.empty())
    throw Error(std::errc::invalid_argument, "cannot use", args.front(), "options go before the ecosystem file");
  auto apps = read_ecosystem(load_ecosystem_file(path, cwd, given.node), cwd, env_name, only);
  for (auto& app : apps) apply_overrides(app);
  return apps;
}

std::vector<std::string> AppSource::to_arguments() const {
  std::vector<std::string> words{"cluster"};
  if (detach) words.emplace_back("--detach");
  if (!only.empty()) words.insert(words.end(), {"--only", only});
  if (!env_name.empty()) words.insert(words.end(), {"--env", env_name});
  words.insert(words.end(), option_words.begin(), option_words.end());
  if (path.starts_with('-')) words.emplace_back("--");
  words.push_back(path);
  words.insert(words.end(), args.begin(), args.end());
  return words;
}

std::filesystem::path logical_cwd() {
  const std::filesystem::path spelled = get_env("PWD").value_or("");
  std::error_code stale;
  return spelled.is_absolute() && equivalent(spelled, ".", stale) ? spelled : std::filesystem::current_path();
}

}  // namespace brood::app
