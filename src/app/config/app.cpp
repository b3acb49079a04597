#include "app/config/app.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include <brood/base/cores.hpp>
#include <brood/io/file.hpp>
#include <brood/process/exec.hpp>

#include "app/config/env_file.hpp"
#include "app/config/start_script.hpp"
#include "base/app_name.hpp"
#include "cluster/preload.hpp"
#include "process/program_path.hpp"

namespace brood::app {
namespace {

namespace fs = std::filesystem;

void append(std::vector<std::string>& words, const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
}

Error needs_plain(std::string_view program) {
  return {std::errc::not_supported, "cannot cluster", program,
          "only Node apps and programs built on Brood share their ports; add --plain to supervise it as it is"};
}

void refuse_other_runtimes(const fs::path& program) {
  if (program.filename() == "bun" || program.filename() == "deno") throw needs_plain(program.string());
}

bool is_typescript(const fs::path& script) {
  const auto extension = script.extension();
  return extension == ".ts" || extension == ".mts" || extension == ".cts";
}

bool is_javascript(const fs::path& script) {
  const auto extension = script.extension();
  return extension == ".js" || extension == ".mjs" || extension == ".cjs" || is_typescript(script);
}

/// Node runs TypeScript by itself from 22.18 on. Any flag may be a loader, so then it is left to Node.
void require_typescript_support(const App& app) {
  if (app.command.env.get("NODE_OPTIONS") || !app.config.node_args.empty()) return;
  const auto old_version =
      exec_file_sync(app.command.program, {"-p", "process.features.typescript ? '' : process.version"}).out;
  if (old_version == "\n") return;
  throw Error(
      std::errc::not_supported, "cannot run", app.config.path,
      fmt::format(
          "Node {} does not run TypeScript; use Node 22.18 or later, or install tsx and add --node-args '--import tsx'",
          old_version.substr(0, old_version.find('\n'))));
}

Env environment_for(const AppConfig& config) {
  Env env;
  for (const auto& file : config.env_files) env.merge(parse_env_file(read_file_sync(config.cwd / file), file));
  return env.merge(Env::current()).merge(config.env);
}

/// Node takes NODE_OPTIONS from its own `--env-file` only if the variable is not set, and the preload sets it.
void adopt_node_options(detail::WorkerCommand& command) {
  if (command.env.get("NODE_OPTIONS")) return;
  for (auto flag = command.args.begin(); flag != command.args.end(); ++flag) {
    if (!flag->starts_with("--env-file")) continue;
    const auto equals = flag->find('=');
    if (equals == std::string::npos && ++flag == command.args.end()) return;
    const std::string file = fs::path(command.cwd) / flag->substr(equals + 1);
    try {
      if (const auto options = parse_env_file(read_file_sync(file), file).get("NODE_OPTIONS"))
        command.env.set("NODE_OPTIONS", *options);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): that file is Node's to judge.
    }
  }
}

void resolve_package(App& app) {
  auto& command = app.command;
  const auto node = find_node(app.config.node);
  auto start = resolve_start_script(app.entry, std::move(command.env), app.config.package_command);
  app.name = start.package_name;
  append(app.config.caveats, start.caveats);
  command.cwd = app.entry;
  command.env = std::move(start.env);
  if (start.wrapper.empty()) {
    command.program = node;
    command.args = app.config.node_args;
  } else {
    command.program = start.wrapper;
    command.env.set("PATH", fs::path(node).parent_path().string() + ":" + command.env.get("PATH").value_or(""));
    detail::prepend_node_options(command.env, app.config.node_args);
  }
  append(command.args, start.words);
}

/// Empty for a program that runs by itself, and "node" for Node's.
std::string interpreter_for(const App& app) {
  const auto& config = app.config;
  if (!config.interpreter.empty()) return config.interpreter == "none" ? "" : config.interpreter;
  if (detail::is_native_program(app.entry)) return "";
  auto usual = usual_interpreter(app.entry);
  if (!config.plain && !usual.empty()) throw needs_plain(config.path);
  if (!config.plain || is_javascript(app.entry)) return "node";
  return access(app.entry.c_str(), X_OK) == 0 ? "" : usual;
}

void resolve_file(App& app) {
  auto& command = app.command;
  const auto interpreter = interpreter_for(app);
  app.name = app.entry.stem();
  app.runs_on_node = interpreter == "node";
  command.program = app.entry;
  if (interpreter.empty()) return;
  command.program = app.runs_on_node ? find_node(app.config.node) : interpreter;
  if (app.runs_on_node && is_typescript(app.entry)) require_typescript_support(app);
  command.args = app.config.node_args;
  command.args.push_back(app.entry);
}

/// With its links not yet followed.
fs::path locate(const AppConfig& config, const Env& env) {
  auto path = config.cwd / config.path;
  if (access(path.c_str(), R_OK) != 0) {
    const auto failure = last_error("cannot run", config.path);
    const auto program =
        config.path.find('/') == std::string::npos ? detail::find_program(config.path, env) : std::nullopt;
    if (!program) throw Error(failure);
    if (config.plain) return *program;
    if (config.path != "node") throw needs_plain(config.path);
    throw Error(std::errc::invalid_argument, "cannot cluster", "node",
                "name the script alone; flags go in --node-args");
  }
  if (path.filename() == "package.json") path = path.parent_path();
  if (fs::is_directory(path) && !fs::exists(path / "package.json")) {
    throw Error(std::errc::no_such_file_or_directory, "cannot run", config.path,
                "this folder has no package.json; name the server's file");
  }
  return path;
}

}  // namespace

std::string usual_interpreter(const fs::path& script) {
  const std::map<fs::path, std::string> known{
      {".py", "python3"}, {".sh", "bash"}, {".rb", "ruby"}, {".php", "php"}, {".pl", "perl"}};
  const auto found = known.find(script.extension());
  return found == known.end() ? "" : found->second;
}

std::string find_node(const std::string& name) {
  if (auto path = detail::find_program(name, Env::current())) return std::move(*path);
  throw Error(std::errc::no_such_file_or_directory, "cannot find", name,
              "install Node.js, or give its path with --node");
}

fs::path logical_cwd() {
  const fs::path spelled = get_env("PWD").value_or("");
  std::error_code stale;
  return spelled.is_absolute() && fs::equivalent(spelled, ".", stale) ? spelled : fs::current_path();
}

App resolve_app(AppConfig config) {
  App app;
  auto& command = app.command;
  if (!fs::is_directory(config.cwd))
    throw Error(std::errc::no_such_file_or_directory, "cannot enter", config.cwd.string());
  if (config.plain && !config.rules.health_path.empty())
    throw Error(std::errc::invalid_argument, "cannot use", "--health",
                "a plain app binds its own ports; use --wait-ready");
  if (config.plain && config.sticky)
    throw Error(std::errc::invalid_argument, "cannot use", "--sticky", "a plain app accepts its own clients");
  command.cwd = fs::canonical(config.cwd);
  command.env = environment_for(config).set("PWD", command.cwd);
  command.stdio = {Stdio::ignore, Stdio::pipe, Stdio::pipe};
  command.speaks_cluster = !config.plain;
  command.has_channel = !config.plain || config.wants_channel || config.rules.wait_ready;
  auto path = locate(config, command.env);
  if (!config.plain) {
    refuse_other_runtimes(path);
    refuse_other_runtimes(config.node);
  }
  app.workers = config.plain ? 1 : available_parallelism();
  if (config.workers > 0) app.workers = config.workers;
  app.config = std::move(config);

  if (fs::is_directory(path)) {
    app.entry = fs::canonical(path);
    resolve_package(app);
    path = (path / "").lexically_normal().parent_path();
    if (app.name.empty()) app.name = path.filename();
  } else {
    app.entry = fs::canonical(path.parent_path()) / path.filename();  // Programs tell by their own name what to do.
    resolve_file(app);
  }
  if (app.runs_on_node) adopt_node_options(command);
  append(command.args, app.config.args);
  const bool named = !app.config.name.empty();
  app.name = detail::tidy_name(named ? app.config.name : app.name);
  app.state_name = named ? app.name : detail::default_state_name(app.name, path);
  return app;
}

}  // namespace brood::app
