#include "app/config/worker_program.hpp"

#include <fmt/core.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>

#include <brood/io/file.hpp>
#include <brood/process/exec.hpp>

#include "app/config/env_file.hpp"
#include "app/config/script_kind.hpp"
#include "app/config/start_script.hpp"
#include "app/config/worker_user.hpp"
#include "cluster/preload.hpp"
#include "process/program_path.hpp"

namespace brood::app {
namespace {

namespace fs = std::filesystem;

void append(std::vector<std::string>& words, const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// With the links to its folder followed, but not its own: programs tell by their name what to do.
fs::path pinned_to_release(const fs::path& file) { return fs::canonical(file.parent_path()) / file.filename(); }

Error needs_plain(std::string_view program) {
  return {std::errc::not_supported, "cannot cluster", program,
          "only Node apps and programs built on Brood share their ports; add --plain to supervise it as it is, and "
          "--port to run it on every core"};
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
void require_typescript_support(const WorkerProgram& app, const AppOptions& options) {
  if (app.command.env.get("NODE_OPTIONS") || !options.node_args.empty()) return;
  const auto old_version =
      exec_file_sync(app.command.program, {"-p", "process.features.typescript ? '' : process.version"}).out;
  if (old_version == "\n") return;
  throw Error(
      std::errc::not_supported, "cannot run", options.path,
      fmt::format(
          "Node {} does not run TypeScript; use Node 22.18 or later, or install tsx and add --node-args '--import tsx'",
          old_version.substr(0, old_version.find('\n'))));
}

Env environment_for(const AppOptions& options, const WorkerUser& user) {
  Env env;
  for (const auto& file : options.env_files) env.merge(parse_env_file(read_file_sync(file.native()), file.native()));
  const auto all = Env::current();
  auto inherited = all;
  for (const auto& pattern : options.withheld_variables) {
    for (const auto& entry : all.entries()) {
      const auto name = entry.substr(0, entry.find('='));
      if (fnmatch(pattern.c_str(), name.c_str(), 0) == 0) inherited.unset(name);
    }
  }
  return env.merge(inherited).merge(user.env).merge(options.env);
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

void adopt_start_command(WorkerProgram& app, const AppOptions& options, StartCommand start) {
  auto& command = app.command;
  const auto node = find_node(options.node);
  app.name = start.package_name;
  app.build = start.build;
  append(app.caveats, start.caveats);
  command.cwd = start.folder;
  command.env = std::move(start.env);
  if (start.wrapper.empty()) {
    command.program = node;
    command.args = options.node_args;
  } else {
    command.program = start.wrapper;
    command.env.set("PATH", fs::path(node).parent_path().string() + ":" + command.env.get("PATH").value_or(""));
    detail::prepend_node_options(command.env, options.node_args);
  }
  append(command.args, start.words);
}

/// False if the line must be left to the real shell or package manager, as it is under pm2.
bool resolve_command_line(WorkerProgram& app, const AppOptions& options) {
  StartCommand start;
  try {
    start = resolve_start_script(app.command.cwd, app.command.env, options.command_line);
  } catch (const Error& error) {
    if (options.mode == ExecMode::cluster && options.workers > 1 && !options.plain) throw;
    if (error.code() != std::errc::executable_format_error)
      app.caveats.push_back(
          fmt::format("{} is run as it is, so a reload leaves a gap: {}", options.name, error.cause()));
    return false;
  }
  // These mean all of their steps each time.
  const bool is_job = !options.rules.restart.restarts || !options.rules.restart.schedule.empty();
  if (options.mode == ExecMode::fork && !start.build.empty() && (is_job || start.line_has_steps)) return false;
  app.logical_entry = (options.cwd / "").lexically_normal().parent_path();
  app.entry = app.command.cwd;
  adopt_start_command(app, options, std::move(start));
  return true;
}

bool is_for_node(const fs::path& script) {
  const auto kind = script_kind(script);
  return kind == ScriptKind::node || kind == ScriptKind::unmarked;
}

/// Empty for a program that runs by itself, and "node" for Node's.
std::string interpreter_for(const WorkerProgram& app, const AppOptions& options) {
  if (!options.command_line.empty()) return "";
  if (!options.interpreter.empty()) return options.interpreter == "none" ? "" : options.interpreter;
  if (detail::is_native_program(app.entry)) return "";
  auto usual = usual_interpreter(app.entry);
  const bool must_share_ports = !options.plain && options.mode == ExecMode::cluster;
  if (must_share_ports && !usual.empty()) throw needs_plain(options.path);
  if (must_share_ports || is_javascript(app.entry)) return "node";
  if (options.mode != ExecMode::cluster && is_for_node(app.entry)) return "node";
  const bool runs_by_itself = access(app.entry.c_str(), X_OK) == 0 && script_kind(app.entry) != ScriptKind::unmarked;
  return runs_by_itself ? "" : usual;
}

void resolve_file(WorkerProgram& app, const AppOptions& options) {
  auto& command = app.command;
  const auto interpreter = interpreter_for(app, options);
  app.name = app.entry.stem();
  app.runs_on_node = interpreter == "node";
  command.program = app.entry;
  // Python holds back what it prints to a pipe.
  const auto runner = interpreter + app.entry.filename().native() + options.command_line;
  if ((runner.find("python") != std::string::npos || app.entry.extension() == ".py") &&
      !command.env.get("PYTHONUNBUFFERED"))
    command.env.set("PYTHONUNBUFFERED", "1");
  if (interpreter.empty()) return;
  command.program = app.runs_on_node ? find_node(options.node) : interpreter;
  if (app.runs_on_node && is_typescript(app.entry)) require_typescript_support(app, options);
  command.args = options.node_args;
  command.args.push_back(app.entry);
}

/// With its links not yet followed.
fs::path locate(const AppOptions& options, const Env& env) {
  auto path = options.cwd / options.path;
  if (access(path.c_str(), R_OK) != 0) {
    const auto failure = last_error("cannot run", options.path);
    const auto program =
        options.path.find('/') == std::string::npos ? detail::find_program(options.path, env) : std::nullopt;
    if (!program) throw Error(failure);
    if (options.plain || options.mode != ExecMode::cluster || !options.command_line.empty()) return *program;
    if (options.path != "node") throw needs_plain(options.path);
    throw Error(std::errc::invalid_argument, "cannot cluster", "node",
                "name the script alone; flags go in --node-args");
  }
  if (options.loads_folder) return (path / "").lexically_normal().parent_path();
  if (path.filename() == "package.json") path = path.parent_path();
  if (fs::is_directory(path) && !fs::exists(path / "package.json")) {
    throw Error(std::errc::no_such_file_or_directory, "cannot run", options.path,
                "this folder has no package.json; name the server's file");
  }
  return path;
}

void resolve_path(WorkerProgram& app, const AppOptions& options) {
  const auto path = locate(options, app.command.env);
  if (!options.plain && options.mode == ExecMode::cluster && options.command_line.empty()) {
    refuse_other_runtimes(path);
    refuse_other_runtimes(options.node);
  }
  app.is_installed = !fs::exists(options.cwd / options.path);
  if (fs::is_directory(path) && !options.loads_folder) {
    app.logical_entry = (path / "").lexically_normal().parent_path();
    app.entry = fs::canonical(path);
    adopt_start_command(app, options, resolve_start_script(app.entry, app.command.env));
  } else {
    app.logical_entry = path;
    app.entry = options.loads_folder ? fs::canonical(path) : pinned_to_release(path);
    resolve_file(app, options);
  }
  append(app.command.args, options.args);
}

/// Decides who binds the ports, and whether the program is told that it is a cluster's worker.
void choose_mode(WorkerProgram& app, const AppOptions& options) {
  auto& command = app.command;
  const bool may_cluster = options.mode == ExecMode::cluster && options.command_line.empty();
  const bool is_fork = options.mode == ExecMode::fork;
  // It is the preload that asks for a fork's ports.
  app.is_plain = options.plain || (!app.runs_on_node && !may_cluster) || (is_fork && !options.preload);
  command.speaks_cluster = !app.is_plain;
  command.fork_mode = is_fork && !app.is_plain;
  command.has_channel = !app.is_plain || (is_fork && app.runs_on_node) || options.rules.wait_ready;
  if (options.slot_variables.as_in_pm2)
    command.env.set("exec_mode", is_fork || app.is_plain ? "fork_mode" : "cluster_mode");
}

}  // namespace

std::string usual_interpreter(const fs::path& script) {
  const std::map<fs::path, std::string> known{{".py", "python3"}, {".sh", "bash"}, {".rb", "ruby"},
                                              {".php", "php"},    {".pl", "perl"}, {".coffee", "coffee"},
                                              {".ls", "lsc"}};
  const auto found = known.find(script.extension());
  return found == known.end() ? "" : found->second;
}

std::string find_node(const std::string& name) {
  if (auto path = detail::find_program(name, Env::current()))
    return name.find('/') == std::string::npos ? *path : pinned_to_release(*path).native();
  throw Error(std::errc::no_such_file_or_directory, "cannot find", name,
              "install Node.js, or give its path with --node");
}

WorkerProgram find_worker_program(const AppOptions& options) {
  WorkerProgram app;
  auto& command = app.command;
  if (!fs::is_directory(options.cwd))
    throw Error(std::errc::no_such_file_or_directory, "cannot enter", options.cwd.string());
  command.cwd = fs::canonical(options.cwd);
  const auto user = find_worker_user(options.user, options.group);
  command.uid = user.uid;
  command.gid = user.gid;
  command.env = environment_for(options, user).set("PWD", command.cwd);
  command.stdio = {Stdio::ignore, Stdio::pipe, Stdio::pipe};
  if (options.command_line.empty() || !resolve_command_line(app, options)) resolve_path(app, options);
  choose_mode(app, options);
  if (app.runs_on_node) adopt_node_options(command);
  return app;
}

}  // namespace brood::app
