#include "app/config/ecosystem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <brood/io/file.hpp>
#include <brood/process/exec.hpp>
#include <brood/value/json.hpp>

#include "app/config/ecosystem_app.hpp"
#include "app/config/shell_words.hpp"
#include "app/config/worker_program.hpp"
#include "app/config/yaml.hpp"
#include "base/text.hpp"

namespace brood::app {
namespace {

using namespace std::chrono_literals;

// pm2 reads even a .json file as JavaScript. The file may print, so a NUL marks where the answer begins.
constexpr const char* ecosystem_loader = R"(
const file = require('path').resolve(process.argv[1]);
const loaded = /\.json5?$/.test(file)
  ? require('vm').runInThisContext(`(${require('fs').readFileSync(file, 'utf8')}\n)`, file)
  : import(require('url').pathToFileURL(file)).then((module) => module.default ?? module);
Promise.resolve(loaded).then((value) => process.stdout.write(`\0${JSON.stringify(value)}`, () => process.exit()));
)";

bool is_yaml_file(const std::filesystem::path& path) {
  return path.extension() == ".yml" || path.extension() == ".yaml";
}

Error ecosystem_fault(std::string_view cause) {
  return {std::errc::invalid_argument, "cannot use", "the ecosystem file", cause};
}

Array listed_apps(const Value& exported) {
  if (!exported["static"].is_nullish()) throw ecosystem_fault(fmt::format("its key static {}", needs_file_server));
  const Value* listed = &exported;
  for (const char* key : {"pm2", "apps"}) {
    if (!exported[key].is_nullish()) listed = &exported[key];
  }
  auto apps = listed->is<Array>() ? listed->get<Array>() : Array(1, *listed);
  if (apps.empty() || !std::ranges::all_of(apps, &Value::is<Object>)) throw ecosystem_fault("it lists no apps");
  return apps;
}

/// Drops the apps that `only` does not name, and gives the names in it that no app has.
std::set<std::string> keep_only(Array& apps, const std::string& only) {
  std::set<std::string> wanted{only};
  // One app's name may have a comma or a space in it.
  if (std::ranges::count(apps, only, ecosystem_app_name) == 0) {
    const auto names = split_pm2_words(detail::replace_all(only, ",", " "));
    wanted = {names.begin(), names.end()};
  }
  std::erase_if(apps, [&](const Value& app) { return !wanted.contains(ecosystem_app_name(app)); });
  if (apps.empty()) throw Error(std::errc::invalid_argument, "cannot run", only, "the file has no such app");
  for (const auto& app : apps) wanted.erase(ecosystem_app_name(app));
  return wanted;
}

}  // namespace

bool is_ecosystem_file(const std::filesystem::path& path) {
  const auto extension = path.extension();
  if (extension == ".json" || extension == ".json5" || is_yaml_file(path)) return path.filename() != "package.json";
  return path.stem().extension() == ".config" && (extension == ".js" || extension == ".cjs" || extension == ".mjs");
}

Value load_ecosystem_file(const std::string& path, const std::filesystem::path& cwd, const std::string& node) {
  if (!exists(cwd / path)) throw Error(std::errc::no_such_file_or_directory, "cannot read", path);
  if (is_yaml_file(path)) return parse_yaml(read_file_sync((cwd / path).native()), path);
  const auto output =
      spawn_sync(find_node(node), {"-e", ecosystem_loader, "--", path}, {.cwd = cwd.native(), .timeout = 60s});
  const auto mark = output.out.rfind('\0');
  if (!output.status.ok() || mark == std::string::npos)
    throw Error(std::errc::invalid_argument, "cannot read", path,
                "Node " + output.status.to_string() + "\n" + output.err);
  return from_json(std::string_view(output.out).substr(mark + 1));
}

std::vector<AppOptions> read_ecosystem(const Value& exported, const std::filesystem::path& cwd,
                                       const std::string& env_name, const std::string& only) {
  auto apps = listed_apps(exported);
  const auto absent = only.empty() ? std::set<std::string>() : keep_only(apps, only);
  std::vector<AppOptions> all;
  for (const auto& app : apps) {
    auto options = read_ecosystem_app(app, cwd, env_name, exported["deploy"][env_name]["env"]);
    if (std::ranges::count(all, options.key, &AppOptions::key) > 0)
      throw ecosystem_fault("two apps are named " + options.key);
    all.push_back(std::move(options));
  }
  if (!absent.empty())
    all.front().caveats.push_back(fmt::format("the file has no app named {}", fmt::join(absent, " or ")));
  return all;
}

}  // namespace brood::app
