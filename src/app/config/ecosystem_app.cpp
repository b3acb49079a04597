#include "app/config/ecosystem_app.hpp"

#include <fmt/format.h>

#include <brood/base/cores.hpp>
#include <brood/value/convert.hpp>
#include <brood/value/json.hpp>

#include "app/config/date_format.hpp"
#include "app/config/ecosystem_keys.hpp"
#include "app/config/manager_call.hpp"
#include "app/config/own_options.hpp"
#include "app/config/shell_words.hpp"
#include "app/config/worker_program.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "process/program_path.hpp"

namespace brood::app {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

Error bad_key_value(const Value& value, std::string_view cause) {
  return {std::errc::invalid_argument, "cannot use", to_json(value), cause};
}

unsigned as_instances(const Value& value) {
  const auto cores = available_parallelism();
  const auto text = text_of(value);
  if (text == "max" || text == "MAX") return cores;
  const bool leaves_some = text.starts_with('-');
  const auto count = detail::parse_count(text.substr(leaves_some ? 1 : 0), 0, most_workers);
  return count > 0 && !leaves_some ? count : cores - std::min(count, cores - 1);
}

/// An empty one, as from a variable that is not set, must not mean root.
std::string as_account(const Value& value) {
  auto name = text_of(value);
  if (name.empty()) throw Error(std::errc::invalid_argument, "it is empty", "", "write a name or a number");
  return name;
}

Array as_list(const Value& value) { return value.is<Array>() ? value.get<Array>() : Array(1, value); }

std::string take_script(EcosystemKeys& keys) { return keys.text({"script", "exec", "cmd", "command"}); }

class AppReader {
 public:
  AppReader(const Value& app, fs::path shell_cwd) : keys_(app), shell_cwd_(std::move(shell_cwd)) {
    options_.key = options_.name = ecosystem_app_name(app);
    keys_.text({"name"});
    const auto cwd = keys_.text({"cwd"});
    options_.cwd = cwd.empty() ? shell_cwd_ : shell_cwd_ / cwd;
  }

  AppOptions read(const std::string& env_name, const Value& deploy_env) {
    if (keys_.flag({"append_env_to_name"}) == true && !env_name.empty()) options_.name += "-" + env_name;
    read_identity();
    read_variables(env_name, deploy_env);
    read_variable_sources();
    read_mode();
    read_program();
    read_life();
    read_restarts();
    read_logs();
    read_watch();
    read_own_options();
    pass_over_the_rest();
    return std::move(options_);
  }

 private:
  void note(std::string_view text) { options_.caveats.push_back(fmt::format("{}: {}", options_.name, text)); }

  void read_identity() {
    keys_.take({"uid", "user"}, [&](const Value& value) { options_.user = as_account(value); });
    keys_.take({"gid"}, [&](const Value& value) { options_.group = as_account(value); });
    auto& slots = options_.slot_variables;
    slots.as_in_pm2 = true;
    slots.incremented = keys_.text({"increment_var"});
    if (auto name = keys_.text({"instance_var"}); !name.empty()) slots.instance = std::move(name);
    const auto group = keys_.text({"namespace"});
    options_.env.set("name", options_.name).set("namespace", group.empty() ? "default" : group);
    if (keys_.flag({"shutdown_with_message"}) == true) options_.env.set("shutdown_with_message", "true");
  }

  void read_variables(const std::string& env_name, const Value& deploy_env) {
    const auto set = [this](const Value& variables) {
      if (!variables.is<Object>()) {
        note(fmt::format("{} sets no variables", to_json(variables)));
        return;
      }
      for (const auto& [name, value] : variables.get<Object>()) options_.env.set(name, text_of(value));
    };
    keys_.take_if_set({"env"}, set);
    if (const auto port = keys_.text({"port"}); !port.empty()) options_.env.set("PORT", port);
    if (deploy_env.is<Object>()) set(deploy_env);
    if (!env_name.empty() && keys_.unread().find("env_" + env_name) == nullptr && !deploy_env.is<Object>())
      note(fmt::format("it has no env_{}, so it gets only env", env_name));
    keys_.take_if_set({"env_" + env_name}, set);
    for (const auto& [key, value] : Object(keys_.unread())) {
      if (key.starts_with("env_") && value.is<Object>()) keys_.take({key}, [](const Value&) {});
    }
  }

  void read_variable_sources() {
    keys_.take_if_set({"filter_env"}, [&](const Value& value) {
      if (value == true) {
        note("filter_env: true withholds nothing, as in pm2; list the names");
        return;
      }
      for (const auto& part : as_list(value))
        options_.withheld_variables.push_back(value.is<Array>() ? "*" + text_of(part) + "*" : text_of(part));
    });
    // pm2 takes this for a block of variables, and runs the app whether or not there is such a file.
    keys_.take_if_set({"env_file"}, [&](const Value& value) {
      for (const auto& each : as_list(value)) {
        const auto file = options_.cwd / text_of(each);
        if (exists(file)) options_.env_files.push_back(file);
        if (!exists(file)) note(fmt::format("its env_file, {}, is not there", file.native()));
      }
    });
  }

  void read_mode() {
    options_.mode = ExecMode::fork;
    options_.workers = 1;
    keys_.take({"instances", "workers"}, [&](const Value& value) {
      options_.workers = as_instances(value);
      options_.mode = ExecMode::cluster_if_node;
    });
    keys_.take_if_set({"exec_mode"}, [&](const Value& value) {
      const bool is_cluster = value == "cluster" || value == "cluster_mode";
      if (!is_cluster && value != "fork" && value != "fork_mode") throw bad_key_value(value, "write cluster or fork");
      options_.mode = is_cluster ? ExecMode::cluster : ExecMode::fork;
    });
    if (keys_.flag({"execute_command"}) == true) options_.mode = ExecMode::fork;
  }

  void read_program() {
    auto& script = options_.path;
    script = take_script(keys_);
    if (script.empty()) throw Error(std::errc::invalid_argument, "cannot run", options_.name, "it has no \"script\"");
    options_.args = keys_.words({"args"});
    options_.node_args = keys_.words({"node_args", "interpreter_args"});
    const bool is_here = exists(options_.cwd / script);
    if (script == "serve" && !is_here)
      throw Error(std::errc::not_supported, "cannot run", options_.name, fmt::format("it {}", needs_file_server));
    read_interpreter();
    const bool runs_by_itself = options_.interpreter.empty() || options_.interpreter == "none";
    if (!is_here && script.find(' ') != std::string::npos) {
      if (!options_.args.empty()) note("args is left out, as in pm2, since script is a whole command");
      options_.command_line = std::exchange(script, find_on_path("bash") ? "bash" : "sh");
      options_.args = {"-c", options_.command_line};
      if (options_.mode == ExecMode::cluster_if_node) options_.mode = ExecMode::fork;
    } else if (is_package_manager(script) || (!is_here && runs_by_itself && find_on_path(script))) {
      options_.command_line = join_shell_words({script}) + " " + join_shell_words(options_.args);
    } else {
      options_.loads_folder = is_directory(options_.cwd / script);
      if (options_.interpreter.empty()) options_.interpreter = interpreter_by_extension();
    }
    const bool maps_sources = keys_.flag({"source_map_support"}) == true;
    const bool is_node = options_.interpreter.empty() || options_.interpreter == "node";
    if (keys_.flag({"disable_source_map_support"}) != true && maps_sources && is_node)
      options_.node_args.emplace_back("--enable-source-maps");
  }

  [[nodiscard]] bool find_on_path(const std::string& program) const {
    return program.find('/') == std::string::npos &&
           detail::find_program(program, Env::current().merge(options_.env)).has_value();
  }

  void read_interpreter() {
    fs::path named = keys_.text({"exec_interpreter", "interpreter"});
    if (named.native().starts_with("node@")) {
      const fs::path nvm = get_env("NVM_DIR").value_or(get_env("HOME").value_or("") + "/.nvm");
      named = nvm / "versions/node" / ("v" + named.native().substr(5)) / "bin/node";
    }
    if (named.has_parent_path()) named = (exists(options_.cwd / named) ? options_.cwd : shell_cwd_) / named;
    options_.interpreter = named;
    if (named.filename() == "node" || named.filename() == "nodejs")
      options_.node = std::exchange(options_.interpreter, "node");
  }

  [[nodiscard]] std::string interpreter_by_extension() const {
    const auto extension = fs::path(options_.path).extension();
    if (options_.mode == ExecMode::cluster) return "";
    if (extension == ".py" && find_on_path("python")) return "python";
    if ((extension == ".ts" || extension == ".tsx") && options_.mode == ExecMode::fork && find_on_path("bun"))
      return "bun";
    return usual_interpreter(options_.path);
  }

  void read_life() {
    auto& rules = options_.rules;
    rules.stop_signal = SIGINT;
    keys_.take_if_set({"max_memory_restart"},
                      [&](const Value& value) { rules.max_memory = detail::parse_size(text_of(value)); });
    rules.wait_ready = keys_.flag({"wait_ready"}) == true;
    rules.ready_timeout = keys_.duration({"listen_timeout"}).value_or(rules.ready_timeout);
    rules.kill_timeout = keys_.duration({"kill_timeout"}).value_or(1600ms);
    // Under pm2 it is also the time that requests get.
    rules.drain_timeout = std::max(rules.drain_timeout, rules.kill_timeout);
    keys_.take({"treekill"}, [](const Value& value) {
      if (value == false)
        throw bad_key_value(
            value, "a worker's process group ends with it; give `detached: true` to a child that must live on");
    });
  }

  void read_restarts() {
    auto& restart = options_.rules.restart;
    restart.restarts = keys_.flag({"autorestart"}) != false;
    restart.starts_at_once = keys_.flag({"autostart"}) != false;
    restart.young = keys_.duration({"min_uptime"}).value_or(restart.young);
    options_.rules.min_uptime = std::min(options_.rules.min_uptime, restart.young);
    restart.delay = keys_.duration({"restart_delay"});
    restart.backoff = keys_.duration({"exp_backoff_restart_delay"});
    keys_.take_if_set({"max_restarts"}, [&](const Value& value) {
      if (!value.is<double>() || value.get<double>() < 1e9)
        restart.max_restarts = detail::parse_count(text_of(value), 0, 1'000'000'000);
    });
    keys_.take({"stop_exit_codes"}, [&](const Value& value) {
      for (const auto& code : as_list(value))
        restart.stop_exit_codes.push_back(static_cast<int>(detail::parse_count(text_of(code), 0, 255)));
    });
    keys_.take_if_set({"cron_restart", "cron"}, [&](const Value& value) {
      if (value != "0") restart.schedule = checked_schedule(text_of(value));
    });
  }

  [[nodiscard]] std::string file_path(const std::string& written) const {
    if (written.empty()) return "";
    if (written == "NULL") return "/dev/null";
    if (written.starts_with("~/")) return get_env("HOME").value_or("") + written.substr(1);
    return (options_.cwd / written).lexically_normal();
  }

  void read_logs() {
    auto& logs = options_.logs;
    logs.keeps_err_apart = true;
    logs.out = file_path(keys_.text({"out_file", "out", "output", "out_log"}));
    logs.err = file_path(keys_.text({"error_file", "error", "err", "err_file", "err_log", "error_log"}));
    keys_.take_if_set({"log_file", "log"}, [&](const Value& value) {
      // True asks for both streams in the default place, which is where they are.
      if (value != true && file_path(text_of(value)) != "/dev/null") logs.combined = file_path(text_of(value));
    });
    for (auto* path : {&logs.out, &logs.err}) {
      if (!logs.combined.empty() && (path->empty() || *path == "/dev/null")) *path = logs.combined;
    }
    if (keys_.flag({"disable_logs"}) == true) logs.out = logs.err = logs.combined = "/dev/null";
    logs.per_slot = keys_.flag({"merge_logs", "combine_logs"}) == false;
    logs.date_format = keys_.text({"log_date_format"});
    if (keys_.flag({"time"}) == true) logs.date_format = usual_date_format;
    logs.as_json = keys_.text({"log_type"}) == "json";
    if (logs.as_json) logs.app_name = options_.name;
    logs.pid_file = file_path(keys_.text({"pid_file", "pid"}));
  }

  void read_watch() {
    WatchList list;
    list.base = options_.cwd;
    list.ignored = keys_.words({"ignore_watch"});
    list.delay = keys_.duration({"watch_delay"}).value_or(0s);
    keys_.take_if_set({"watch_options"}, [&](const Value& value) { read_watch_options(value, list); });
    list.skips_hidden = list.ignored.empty();
    keys_.take_if_set({"watch"}, [&](const Value& value) {
      options_.watch = value != "false";
      for (const auto& each : as_list(value)) {
        const auto pattern = text_of(each);
        if (pattern.starts_with('!')) list.ignored.push_back(pattern.substr(1));
        if (!pattern.starts_with('!') && pattern != "true") list.patterns.push_back(pattern);
      }
    });
    if (list.patterns.empty()) list.patterns = {"."};
    if (options_.watch) options_.watch_list = std::move(list);
  }

  void read_watch_options(const Value& chokidar, WatchList& list) {
    if (chokidar["cwd"].is<std::string>()) list.base = shell_cwd_ / text_of(chokidar["cwd"]);
    if (!chokidar["depth"].is_nullish()) list.depth = detail::parse_count(text_of(chokidar["depth"]), 0, 1'000'000);
    list.follows_links = chokidar["followSymlinks"] != false;
    if (chokidar["usePolling"] == true)
      note("files are watched with inotify, which misses what another machine writes");
    if (chokidar["ignored"].is_nullish()) return;
    list.ignored.clear();
    for (const auto& pattern : as_list(chokidar["ignored"])) list.ignored.push_back(text_of(pattern));
  }

  /// Where pm2 has a key of the same name, that has been taken already.
  void read_own_options() {
    for (const auto& group : own_options()) {
      for (const auto& option : group.options) read_own_option(option);
    }
    if (fs::path(options_.node).has_parent_path()) options_.node = options_.cwd / options_.node;
  }

  void read_own_option(const OwnOption& option) {
    const auto key = detail::replace_all(option.names.substr(option.names.rfind("--") + 2), "-", "_");
    if (option.value.empty()) {
      const bool turns_off = key.starts_with("no_");
      if (keys_.flag({turns_off ? key.substr(3) : key}) == !turns_off) option.set(options_, "");
      return;
    }
    // Files in the wild have blocks called `metrics` or `health`, which pm2 passes over.
    if (const auto* value = keys_.unread().find(key); value != nullptr && value->is<Object>()) return;
    keys_.take({key}, [&](const Value& value) {
      if (value != false)
        option.set(options_, text_of(value) + (option.value == "TIME" && value.is<double>() ? "ms" : ""));
    });
  }

  void pass_over_the_rest() {
    const auto nothing = [](const Value&) {};
    // For pm2's hosted service.
    keys_.take({"automation", "deep_monitoring", "disable_trace", "event_loop_inspector", "io", "pmx", "post_update",
                "trace", "v8", "vizion"},
               nothing);
    // In a file, and on Linux, these do nothing under pm2 either, apart from how often it looks for a death.
    keys_.take({"force", "install_url", "kill_retry_time", "name_prefix", "username", "windowsHide", "write"}, nothing);
    std::vector<std::string> unknown;
    for (const auto& [key, value] : keys_.unread()) unknown.push_back(key);
    if (!unknown.empty()) note(fmt::format("neither pm2 nor Brood knows these keys: {}", fmt::join(unknown, ", ")));
  }

  EcosystemKeys keys_;
  fs::path shell_cwd_;
  AppOptions options_;
};

}  // namespace

std::string ecosystem_app_name(const Value& app) {
  EcosystemKeys keys(app);
  if (auto name = keys.text({"name"}); !name.empty()) return name;
  const fs::path script = take_script(keys);
  return (script.has_filename() ? script : script.parent_path()).stem();
}

AppOptions read_ecosystem_app(const Value& app, const fs::path& cwd, const std::string& env_name,
                              const Value& deploy_env) {
  return AppReader(app, cwd).read(env_name, deploy_env);
}

}  // namespace brood::app
