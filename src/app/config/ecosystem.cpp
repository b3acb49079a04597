#include "app/config/ecosystem.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <brood/base/cores.hpp>
#include <brood/process/exec.hpp>
#include <brood/value/convert.hpp>
#include <brood/value/json.hpp>

#include "app/config/shell_words.hpp"
#include "app/config/worker_program.hpp"
#include "base/units.hpp"

namespace brood::app {
namespace {

using namespace std::chrono_literals;

// pm2 reads even a .json file as JavaScript. The file may print, so a NUL marks where the answer begins.
constexpr const char* ecosystem_loader = R"(
const file = require('path').resolve(process.argv[1]);
const loaded = file.endsWith('.json')
  ? require('vm').runInThisContext(`(${require('fs').readFileSync(file, 'utf8')}\n)`, file)
  : import(require('url').pathToFileURL(file)).then((module) => module.default ?? module);
Promise.resolve(loaded).then((value) => process.stdout.write(`\0${JSON.stringify(value)}`, () => process.exit()));
)";

std::string as_text(const Value& value) { return value.is<std::string>() ? value.get<std::string>() : to_json(value); }

std::vector<std::string> as_words(const Value& value) {
  if (!value.is<Array>()) return split_shell_words(as_text(value), Env::current());
  std::vector<std::string> words;
  for (const auto& word : value.get<Array>()) words.push_back(as_text(word));
  return words;
}

Duration as_duration(const Value& value) {
  const auto text = as_text(value);
  return detail::parse_duration(text.find_first_not_of("0123456789.") == std::string::npos ? text + "ms" : text);
}

unsigned as_instances(const Value& value) {
  const auto cores = static_cast<int>(available_parallelism());
  if (value == "max") return static_cast<unsigned>(cores);
  const int count = from_json(as_text(value)).as<int>();
  if (std::cmp_greater(count, most_workers))
    throw Error(std::errc::invalid_argument, "start", as_text(value), "that is too many");
  return static_cast<unsigned>(count > 0 ? count : std::max(1, cores + count));
}

/// An empty one, as from a variable that is not set, must not mean root.
std::string as_account(const Value& value) {
  auto name = as_text(value);
  if (name.empty()) throw Error(std::errc::invalid_argument, "it is empty", "", "write a name or a number");
  return name;
}

void set_variables(Env& env, const Value& variables) {
  for (const auto& [name, value] : variables.get<Object>()) env.set(name, as_text(value));
}

/// Reads one app's keys, and remembers which it has not.
class AppReader {
 public:
  explicit AppReader(const Value& app) : unread_(app.get<Object>()) {}

  AppOptions read(const std::filesystem::path& cwd, const std::string& env_name) {
    auto& rules = options_.rules;
    options_.cwd = cwd;
    rules.stop_signal = SIGINT;
    rules.kill_timeout = 1600ms;
    take({"name"}, [&](const Value& value) { options_.name = as_text(value); });
    take({"cwd"}, [&](const Value& value) { options_.cwd = cwd / as_text(value); });
    take({"args"}, [&](const Value& value) { options_.args = as_words(value); });
    take({"node_args", "interpreter_args", "interpreterArgs"},
         [&](const Value& value) { options_.node_args = as_words(value); });
    take({"instances"}, [&](const Value& value) { options_.workers = as_instances(value); });
    take({"max_memory_restart"}, [&](const Value& value) { rules.max_memory = detail::parse_size(as_text(value)); });
    take({"wait_ready"}, [&](const Value& value) { rules.wait_ready = value.as<bool>(); });
    take({"listen_timeout"}, [&](const Value& value) { rules.ready_timeout = as_duration(value); });
    take({"kill_timeout"}, [&](const Value& value) {
      rules.kill_timeout = as_duration(value);
      // Under pm2 it is also the time that requests get.
      rules.drain_timeout = std::max(rules.drain_timeout, rules.kill_timeout);
    });
    take({"min_uptime"}, [&](const Value& value) { rules.min_uptime = as_duration(value); });
    take({"watch"}, [&](const Value& value) { options_.watch = value != false; });
    take({"user", "uid"}, [&](const Value& value) { options_.user = as_account(value); });
    take({"gid"}, [&](const Value& value) { options_.group = as_account(value); });
    read_logs();
    read_environment(env_name);
    read_program();
    options_.key = options_.name;
    // These ask for what Brood does anyway.
    for (const char* key : {"autorestart", "merge_logs", "combine_logs"}) {
      if (unread_[key].is_nullish() || unread_[key] == true) unread_.erase(key);
    }
    std::vector<std::string> ignored;
    for (const auto& [key, value] : unread_) ignored.push_back(key);
    if (!ignored.empty())
      options_.caveats.push_back(
          fmt::format("these keys of {} are ignored: {}", options_.name, fmt::join(ignored, ", ")));
    return std::move(options_);
  }

 private:
  template <class Use>
  void take(std::initializer_list<std::string_view> spellings, const Use& use) {
    for (const auto key : spellings) {
      try {
        if (const auto* value = unread_.find(key); value != nullptr && !value->is_nullish()) use(*value);
      } catch (const Error& error) {
        throw Error(error.code(), "cannot use the key", key, error.what());
      }
      unread_.erase(key);
    }
  }

  void read_logs() {
    const auto into = [this](std::string& path) {
      return [this, &path](const Value& value) {
        path = value == "NULL" ? "/dev/null" : options_.cwd / value.as<std::string>();
      };
    };
    take({"out_file", "out", "output", "out_log"}, into(options_.logs.out));
    take({"error_file", "error", "err", "err_file", "err_log"}, into(options_.logs.err));
    const auto discards = [](const std::string& path) { return path.empty() || path == "/dev/null"; };
    if (!discards(options_.logs.out) && !discards(options_.logs.err)) return;
    take({"log_file", "log"}, [&](const Value& value) {
      for (auto* path : {&options_.logs.out, &options_.logs.err}) {
        if (discards(*path)) into (*path)(value);
      }
    });
  }

  void read_environment(const std::string& env_name) {
    const auto set = [this](const Value& variables) { set_variables(options_.env, variables); };
    take({"port"}, [&](const Value& value) { options_.env.set("PORT", as_text(value)); });
    take({"env"}, set);
    take({"env_" + env_name}, set);
    for (const auto& [key, value] : Object(unread_)) {
      if (key.starts_with("env_") && value.is<Object>()) unread_.erase(key);
    }
  }

  void read_script() {
    take({"script", "exec"}, [&](const Value& value) { options_.path = value.as<std::string>(); });
    if (options_.path.empty())
      throw Error(std::errc::invalid_argument, "cannot run", options_.name, "it has no \"script\"");
    auto& args = options_.args;
    if (options_.path.find(' ') != std::string::npos && !exists(options_.cwd / options_.path)) {
      const auto words = as_words(options_.path);
      if (!words.empty()) args.insert(args.begin(), words.begin() + 1, words.end());
      options_.path = words.empty() ? "" : words.front();
    }
    if (options_.name.empty()) options_.name = std::filesystem::path(options_.path).stem();
    if (options_.path != "npm" && options_.path != "yarn" && options_.path != "pnpm") return;
    args.insert(args.begin(), std::exchange(options_.path, "."));
    options_.package_command = std::exchange(args, {});
  }

  void read_program() {
    read_script();
    take({"interpreter", "exec_interpreter"}, [&](const Value& value) {
      const std::filesystem::path interpreter = value.as<std::string>();
      (interpreter.filename() == "node" ? options_.node : options_.interpreter) = interpreter;
    });
    const bool may_be_node = options_.interpreter.empty() && usual_interpreter(options_.path).empty();
    options_.plain = options_.workers == 0 || !may_be_node;
    take({"exec_mode"}, [&](const Value& value) { options_.plain = !as_text(value).starts_with("cluster"); });
    options_.workers = std::max(options_.workers, 1U);
    if (!options_.plain) return;
    options_.wants_channel = may_be_node;
    options_.rules.limit_drain(0s);
    if (!may_be_node) return;
    options_.caveats.push_back(
        fmt::format("{} is in fork mode, so a reload stops it first; if it is a Node server, set exec_mode: 'cluster'",
                    options_.name));
  }

  Object unread_;
  AppOptions options_;
};

}  // namespace

bool is_ecosystem_file(const std::filesystem::path& path) {
  const auto extension = path.extension();
  if (extension == ".json") return path.filename() != "package.json";
  return path.stem().extension() == ".config" && (extension == ".js" || extension == ".cjs" || extension == ".mjs");
}

Value load_ecosystem_file(const std::string& path, const std::filesystem::path& cwd, const std::string& node) {
  if (!exists(cwd / path)) throw Error(std::errc::no_such_file_or_directory, "cannot read", path);
  const auto output =
      spawn_sync(find_node(node), {"-e", ecosystem_loader, "--", path}, {.cwd = cwd.native(), .timeout = 60s});
  const auto mark = output.out.rfind('\0');
  if (!output.status.ok() || mark == std::string::npos)
    throw Error(std::errc::invalid_argument, "cannot read", path,
                "Node " + output.status.to_string() + "\n" + output.err);
  return from_json(std::string_view(output.out).substr(mark + 1));
}

std::vector<AppOptions> read_ecosystem(const Value& exported, const std::filesystem::path& cwd,
                                       const std::string& env_name) {
  const auto fault = [](std::string_view cause) {
    return Error(std::errc::invalid_argument, "cannot use", "the ecosystem file", cause);
  };
  const Value& listed = exported["apps"].is_nullish() ? exported : exported["apps"];
  const auto apps = listed.is<Array>() ? listed.get<Array>() : Array(1, listed);
  if (apps.empty() || !std::ranges::all_of(apps, &Value::is<Object>)) throw fault("it lists no apps");
  if (!env_name.empty() &&
      std::ranges::all_of(apps, [&](const Value& app) { return app["env_" + env_name].is_nullish(); }))
    throw fault(fmt::format("no app has env_{}", env_name));
  std::vector<AppOptions> all;
  for (const auto& app : apps) {
    auto options = AppReader(app).read(cwd, env_name);
    if (std::ranges::count(all, options.name, &AppOptions::name) > 0) throw fault("two apps are named " + options.name);
    all.push_back(std::move(options));
  }
  if (!exported["deploy"].is_nullish()) all.front().caveats.emplace_back("the key deploy is ignored");
  return all;
}

}  // namespace brood::app
