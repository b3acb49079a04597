#include "app/config/start_script.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include <brood/base/error.hpp>
#include <brood/io/file.hpp>
#include <brood/value/json.hpp>

#include "app/config/shell_words.hpp"
#include "base/text.hpp"
#include "process/program_path.hpp"

namespace brood::app {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// Each runs the app as its own child, where the channel does not reach.
constexpr std::array<std::string_view, 12> launchers{"nodemon",      "pm2",         "pm2-runtime", "forever",
                                                     "concurrently", "npm-run-all", "dotenv",      "env-cmd",
                                                     "nest",         "ts-node-dev", "node-dev",    "babel-node"};
constexpr int most_indirections = 16;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

void drop_front(Words& words, std::size_t count) {
  words.erase(words.begin(), words.begin() + static_cast<long>(count));
}

class Resolver {
 public:
  Resolver(const fs::path& folder, Env env) : folder_(folder) {
    const auto path = folder / "package.json";
    const auto text = read_file_sync(path.string());
    try {
      package_ = from_json(detail::without_byte_order_mark(text));
    } catch (const Error& error) {
      throw Error(error.code(), "read", path.string(), fmt::format("it is not valid JSON ({})", error.what()));
    }
    result_.env = std::move(env);
    set_npm_variables();
  }

  StartCommand resolve(Words words) {
    if (words.empty() || words == Words{"npm", "start"})
      words = package_["scripts"]["start"].is<std::string>() ? script("start") : Words{"node", default_entry()};
    for (int step = 0; unwrap(words); ++step) {
      if (step == most_indirections) refuse("its scripts call each other in a circle");
    }
    const auto program = words.front();
    drop_front(words, 1);
    if (program != "node") locate(program, words);
    if (program == "node" && words.empty()) refuse("it names no script");
    if (std::ranges::any_of(leading_flags(words),
                            [](const auto& flag) { return flag == "--watch" || flag.starts_with("--watch-path"); })) {
      refuse("node --watch runs the app as its own child");
    }
    result_.words = std::move(words);
    return std::move(result_);
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(std::errc::invalid_argument, "cannot run the start script of", folder_.string(),
                fmt::format("{}; name the server's file instead, as in `brood cluster server.js`", cause));
  }

  static std::span<const std::string> leading_flags(const Words& words) {
    return {words.begin(), std::ranges::find_if_not(words, [](const auto& word) { return word.starts_with('-'); })};
  }

  void set_npm_variables() {
    auto& env = result_.env;
    std::string path;
    for (auto folder = folder_;; folder = folder.parent_path()) {
      path += (folder / "node_modules/.bin").string() + ":";
      if (folder == folder.parent_path()) break;
    }
    env.set("PATH", path + env.get("PATH").value_or("/usr/bin:/bin")).set("PWD", folder_.string());
    env.set("npm_lifecycle_event", "start").set("npm_package_json", (folder_ / "package.json").string());
    for (const std::string field : {"name", "version"}) {
      if (package_[field].is<std::string>()) env.set("npm_package_" + field, package_[field].get<std::string>());
    }
    result_.package_name = env.get("npm_package_name").value_or("");
  }

  [[nodiscard]] std::string default_entry() const {
    if (fs::exists(folder_ / "server.js")) return "server.js";
    if (!package_["main"].is<std::string>() && !fs::exists(folder_ / "index.js"))
      refuse("there is none, nor a server.js, a \"main\" or an index.js");
    return ".";
  }

  Words script(const std::string& name) {
    const Value& scripts = package_["scripts"];
    if (!scripts[name].is<std::string>())
      refuse(fmt::format("it calls the script \"{}\", which package.json does not have", name));
    if (scripts["pre" + name].is<std::string>())
      result_.caveats.push_back(fmt::format("the \"pre{}\" script is not run", name));
    try {
      return split_shell_words(scripts[name].get<std::string>(), result_.env);
    } catch (const Error& error) {
      refuse(fmt::format("cannot {}", error.what()));
    }
  }

  /// Takes off one layer that stands before the real program. False if there is none.
  bool unwrap(Words& words) {
    for (; !words.empty() && is_assignment(words.front()); drop_front(words, 1)) {
      const auto equals = words.front().find('=');
      result_.env.set(words.front().substr(0, equals), words.front().substr(equals + 1));
    }
    if (words.empty()) refuse("it names no program");
    const auto& first = words.front();
    if (is_one_of(first, {"exec", "env", "cross-env", "npx"})) {
      drop_front(words, 1);
      return true;
    }
    if (first == "tsx" && words.size() > 1 && words[1] != "watch") {
      words.front() = "node";
      words.insert(words.begin() + 1, {"--import", "tsx"});
      return false;
    }
    const bool is_manager = is_one_of(first, {"npm", "yarn", "pnpm"});
    if (words.size() < 2 || !(is_manager || (first == "node" && words[1] == "--run"))) return false;
    drop_front(words, words.size() > 2 && is_one_of(words[1], {"run", "run-script", "--run"}) ? 2 : 1);
    Words inner = script(words.front());
    drop_front(words, words.size() > 1 && words[1] == "--" ? 2 : 1);
    words.insert(words.begin(), inner.begin(), inner.end());
    return true;
  }

  /// Finds a program of the package, and makes it Node's script.
  void locate(const std::string& program, Words& words) {
    if (program == "tsx" || std::ranges::find(launchers, program) != launchers.end())
      refuse(program + " runs the app as its own child");
    for (const auto& candidate : detail::candidate_paths(program, result_.env)) {
      const auto path = folder_ / candidate;
      if (!fs::is_regular_file(path)) continue;
      std::string head(4096, '\0');
      std::ifstream(path).read(head.data(), static_cast<long>(head.size()));
      if (head.starts_with("#!") && head.substr(0, head.find('\n')).find("node") != std::string::npos) {
        words.insert(words.begin(), path.lexically_normal());
      } else if (head.starts_with("#!") && head.find("exec node ") != std::string::npos) {
        result_.wrapper = path;  // As pnpm writes them.
      } else {
        refuse(program + " is not a Node program");
      }
      return;
    }
    refuse(program + " is not in node_modules/.bin or on PATH (are the packages installed?)");
  }

  fs::path folder_;
  Value package_;
  StartCommand result_;
};

}  // namespace

StartCommand resolve_start_script(const fs::path& folder, Env env, Words instead) {
  return Resolver(folder, std::move(env)).resolve(std::move(instead));
}

}  // namespace brood::app
