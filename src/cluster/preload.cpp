#include "cluster/preload.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <brood/io/file.hpp>

#include "base/runtime_folder.hpp"

namespace brood::detail {
namespace {

/// Node cannot `require` a descriptor or a URL, and `--import` would change how the app's entry point loads.
std::string preload_file() {
  const auto path =
      runtime_folder() / fmt::format("preload-{:016x}.cjs", std::hash<std::string_view>()(preload_source));
  if (!std::filesystem::exists(path)) {
    const auto partial = fmt::format("{}.{}", path.string(), getpid());
    write_file_sync(partial, preload_source);
    std::filesystem::rename(partial, path);
  }
  return path;
}

}  // namespace

void prepend_node_options(Env& env, const std::vector<std::string>& options) {
  std::string text;
  for (const auto& option : options) {
    text += '"';
    for (const char letter : option) text.append(letter == '"' || letter == '\\' ? "\\" : "").push_back(letter);
    text += "\" ";
  }
  if (!text.empty()) env.set("NODE_OPTIONS", text + env.get("NODE_OPTIONS").value_or(""));
}

void add_preload(WorkerCommand& worker) {
  auto& env = worker.env;
  // The preload puts this back, so that the app's own children do not load it.
  env.set("BROOD_NODE_OPTIONS", env.get("NODE_OPTIONS").value_or(""));
  prepend_node_options(env, {"--require", preload_file()});
}

}  // namespace brood::detail
