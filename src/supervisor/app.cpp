#include "supervisor/app.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <brood/process/exec.hpp>

#include "cluster/preload.hpp"
#include "process/launch_plan.hpp"
#include "supervisor/start_script.hpp"

namespace brood::supervisor {
namespace {

namespace fs = std::filesystem;

void append(std::vector<std::string>& words, const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// Absolute, because a package's workers start in another folder.
std::string find_node(const std::string& name) {
  for (const auto& path : detail::candidate_paths(name, Env::current())) {
    if (access(path.c_str(), X_OK) == 0 && !fs::is_directory(path)) return fs::absolute(path);
  }
  throw Error(std::errc::no_such_file_or_directory, "cannot find", name,
              "install Node.js, or give its path with --node");
}

/// Node runs TypeScript by itself from 22.18 on. Any flag may be a loader, so then it is left to Node.
void require_typescript_support(const std::string& node, const std::string& script) {
  if (Env::current().get("NODE_OPTIONS")) return;
  const auto old_version = exec_file_sync(node, {"-p", "process.features.typescript ? '' : process.version"}).out;
  if (old_version == "\n") return;
  throw Error(
      std::errc::not_supported, "cannot run", script,
      fmt::format(
          "Node {} does not run TypeScript; use Node 22.18 or later, or install tsx and add --node-args '--import tsx'",
          old_version.substr(0, old_version.find('\n'))));
}

App resolve_package(const fs::path& folder, const std::string& node, const AppRequest& request) {
  auto start = resolve_start_script(folder, Env::current());
  App app{.name = start.package_name.empty() ? folder.filename().string() : start.package_name,
          .command = {.program = node, .cwd = folder, .env = std::move(start.env)},
          .caveats = std::move(start.caveats)};
  auto& command = app.command;
  if (start.wrapper.empty()) {
    command.args = request.node_args;
  } else {
    command.program = start.wrapper;
    command.env.set("PATH", fs::path(node).parent_path().string() + ":" + command.env.get("PATH").value_or(""));
    detail::prepend_node_options(command.env, request.node_args);
  }
  append(command.args, start.words);
  return app;
}

App resolve_file(const fs::path& file, const AppRequest& request) {
  App app{.name = file.stem(),
          .command = {.program = file, .env = Env::current()},
          .runs_on_node = !detail::is_native_program(file)};
  if (!app.runs_on_node) return app;
  app.command.program = find_node(request.node);
  const auto extension = file.extension();
  if ((extension == ".ts" || extension == ".mts" || extension == ".cts") && request.node_args.empty()) {
    require_typescript_support(app.command.program, request.path);
  }
  app.command.args = request.node_args;
  app.command.args.push_back(file);
  return app;
}

}  // namespace

App resolve_app(const AppRequest& request) {
  if (access(request.path.c_str(), R_OK) != 0) throw last_error("cannot run", request.path);
  auto path = fs::absolute(request.path);
  if (path.filename() == "package.json") path = path.parent_path();
  if (fs::is_directory(path) && !fs::exists(path / "package.json")) {
    throw Error(std::errc::no_such_file_or_directory, "cannot run", request.path,
                "this folder has no package.json; name the server's file");
  }
  auto app = fs::is_directory(path) ? resolve_package(fs::canonical(path), find_node(request.node), request)
                                    : resolve_file(path, request);
  append(app.command.args, request.args);
  return app;
}

}  // namespace brood::supervisor
