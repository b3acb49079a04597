#include "app/config/launcher_advice.hpp"

#include <span>

#include <brood/base/error.hpp>
#include <brood/io/file.hpp>
#include <brood/value/json.hpp>

#include "app/config/one_of.hpp"
#include "app/config/shell_words.hpp"

namespace brood::app {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// A launcher's own words, with each flag beside its value.
struct LauncherWords {
  /// `with_values` are the flags that take the next word.
  LauncherWords(std::span<const std::string> words, std::initializer_list<std::string_view> with_values) {
    for (auto word = words.begin(); word != words.end(); ++word) {
      const auto equals = word->find('=');
      if (*word == "--") {
        others.insert(others.end(), word + 1, words.end());
        return;
      }
      if (!word->starts_with('-')) {
        others.push_back(*word);
      } else if (equals != std::string::npos) {
        flags.emplace_back(word->substr(0, equals), word->substr(equals + 1));
      } else {
        auto& value = flags.emplace_back(*word, "").second;
        if (is_one_of(*word, with_values) && word + 1 != words.end()) value = *++word;
      }
    }
  }

  std::vector<std::pair<std::string, std::string>> flags;
  Words others;
};

Words instead_of_pm2(std::span<const std::string> words) {
  auto [flags, others] = LauncherWords(words, {"-i",
                                               "--instances",
                                               "-n",
                                               "--name",
                                               "--env",
                                               "--only",
                                               "--node-args",
                                               "--max-memory-restart",
                                               "--cron",
                                               "-c",
                                               "-o",
                                               "--output",
                                               "-e",
                                               "--error",
                                               "-l",
                                               "--log",
                                               "--interpreter",
                                               "--kill-timeout",
                                               "--listen-timeout",
                                               "--restart-delay",
                                               "--log-date-format",
                                               "--ignore-watch"});
  if (!others.empty() && is_one_of(others.front(), {"start", "restart", "reload", "startOrRestart", "startOrReload"}))
    others.erase(others.begin());
  if (others.empty() || is_one_of(others.front(), {"npm", "yarn", "pnpm", "serve", "logs"})) return {};
  const std::map<std::string_view, std::string> twins{{"-i", "-w"},
                                                      {"--instances", "-w"},
                                                      {"-n", "--name"},
                                                      {"--name", "--name"},
                                                      {"--env", "--env"},
                                                      {"--only", "--only"},
                                                      {"--node-args", "--node-args"},
                                                      {"--max-memory-restart", "--max-memory"},
                                                      {"-c", "--cron"},
                                                      {"--cron", "--cron"},
                                                      {"-o", "--log"},
                                                      {"--output", "--log"},
                                                      {"-l", "--log"},
                                                      {"--log", "--log"},
                                                      {"-e", "--error-log"},
                                                      {"--error", "--error-log"},
                                                      {"--watch", "--watch"},
                                                      {"--time", "--time"},
                                                      {"--wait-ready", "--wait-ready"},
                                                      {"--no-autorestart", "--no-restart"}};
  const auto& app = others.front();
  const bool is_script = !app.ends_with(".json") && !app.ends_with("ml") && app.find(".config.") == std::string::npos;
  const bool is_counted =
      std::ranges::any_of(flags, [](const auto& flag) { return is_one_of(flag.first, {"-i", "--instances"}); });
  Words advice = is_script && !is_counted ? Words{"-w", "1"} : Words{};
  for (const auto& [flag, value] : flags) {
    const auto twin = twins.find(flag);
    if (twin == twins.end() || (is_script && is_one_of(flag, {"--env", "--only"}))) continue;
    if (twin->second == "-w" && value.find_first_of("123456789") != 0) continue;
    advice.push_back(twin->second);
    if (!value.empty()) advice.push_back(value);
  }
  advice.insert(advice.end(), others.begin(), others.end());
  return advice;
}

std::string watched_script(std::string script, const Package& package) {
  const auto& main = package.manifest["main"];
  if (script == ".") script = main.is<std::string>() ? main.get<std::string>() : "index.js";
  if (is_directory(package.folder / script)) script = fs::path(script) / "index.js";
  if (!exists(package.folder / script) && exists(package.folder / (script + ".js"))) script += ".js";
  return script;
}

/// For nodemon and its like. `loader` is what Node needs for TypeScript.
Words instead_of_watcher(std::span<const std::string> words, const Package& package, Words loader) {
  auto [flags, others] = LauncherWords(
      words, {"-w", "--watch", "--watch-path", "-e", "--ext", "-i", "--ignore", "-x", "--exec", "-d", "--delay",
              "--config", "-s", "--signal", "-r", "--require", "--import", "--loader", "--env-file"});
  Words node_args;
  for (const auto& [flag, value] : flags) {
    if (is_one_of(flag, {"-x", "--exec"})) {
      const auto runner = split_pm2_words(value);
      if (runner.empty() || !is_one_of(runner.front(), {"node", "ts-node", "tsx"})) return {};
      if (runner.front() == "tsx") loader = {"--import", "tsx"};
      if (others.empty() && runner.size() > 1) others.push_back(runner.back());
    } else if (is_one_of(flag, {"-r", "--require", "--import", "--loader", "--env-file"})) {
      node_args.insert(node_args.end(), {flag, value});
    } else if (flag.starts_with("--inspect") || flag.starts_with("--max-") || flag.starts_with("--experimental-")) {
      node_args.push_back(value.empty() ? flag : std::string(flag).append("=").append(value));
    }
  }
  if (others.empty()) others = {"."};
  const auto& script = others.front() = watched_script(others.front(), package);
  if (script.ends_with(".ts")) node_args.insert(node_args.begin(), loader.begin(), loader.end());
  Words advice{"--watch"};
  if (!node_args.empty()) advice.insert(advice.end(), {"--node-args", join_shell_words(node_args)});
  advice.insert(advice.end(), others.begin(), others.end());
  return advice;
}

std::string nest_entry(const Package& package) {
  Value settings;
  try {
    settings = from_json(read_file_sync((package.folder / "nest-cli.json").native()));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has defaults.
  }
  const auto setting = [&](const char* key, const char* usual) {
    return settings[key].is<std::string>() ? settings[key].get<std::string>() : usual;
  };
  const auto file = setting("entryFile", "main") + ".js";
  // A stray .ts file outside the sources makes the compiler keep their folder's name.
  const auto nested = fs::path("dist") / setting("sourceRoot", "src") / file;
  return exists(package.folder / nested) ? nested : fs::path("dist") / setting("root", "") / file;
}

}  // namespace

std::optional<LauncherAdvice> advise_on_launcher(const Words& command, const Package& package) {
  const std::string program = fs::path(command.front()).stem();
  const auto rest = std::span(command).subspan(1);
  const Words ts_node{"-r", "ts-node/register"};
  if (is_one_of(program, {"pm2", "pm2-runtime", "pm2-docker", "pm2-dev"})) return {{program, "", instead_of_pm2(rest)}};
  if (program == "nest") return {{program, "npx nest build", {nest_entry(package)}}};
  if (is_one_of(program, {"nodemon", "node-dev", "ts-node-dev", "tsnd"}))
    return {{program, "", instead_of_watcher(rest, package, ts_node)}};
  if (program == "tsx" && !rest.empty() && rest.front() == "watch")
    return {{"tsx watch", "", instead_of_watcher(rest.subspan(1), package, {"--import", "tsx"})}};
  if (is_one_of(program, {"forever", "concurrently", "npm-run-all", "run-p", "run-s", "dotenv", "dotenvx", "env-cmd",
                          "babel-node", "turbo", "lerna", "nx", "tsx"}))
    return {{program}};
  if (program != "node") return std::nullopt;
  const auto flags_end = std::ranges::find_if_not(rest, [](const auto& word) { return word.starts_with('-'); });
  if (std::none_of(rest.begin(), flags_end,
                   [](const auto& flag) { return flag == "--watch" || flag.starts_with("--watch-path"); }))
    return std::nullopt;
  Words unwatched(rest.begin(), rest.end());
  std::erase(unwatched, "--watch");
  return {{"node --watch", "", instead_of_watcher(unwatched, package, {})}};
}

}  // namespace brood::app
