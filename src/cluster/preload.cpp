#include "cluster/preload.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <brood/io/file.hpp>

#include "base/runtime_folder.hpp"
#include "base/scope_exit.hpp"

namespace brood::detail {
namespace {

constexpr mode_t preload_mode = 0644;

/// Its mode counts too: whoever once could write to it may still have it open.
bool is_intact_preload(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         status.st_mode == (S_IFREG | preload_mode) && read_file_sync(path) == preload_source;
}

void write_preload(const std::string& path) {
  auto partial = path + ".XXXXXX";
  const Fd file(mkostemp(partial.data(), O_CLOEXEC));
  if (!file) throw last_error("write", path);
  const ScopeExit unless_renamed([&] { unlink(partial.c_str()); });
  write_file_sync(partial, preload_source);
  if (fchmod(file.get(), preload_mode) != 0 || rename(partial.c_str(), path.c_str()) != 0)
    throw last_error("write", path);
}

/// Node cannot `require` a descriptor or a URL, and `--import` would change how the app's entry point loads.
std::string preload_file(uid_t user) {
  auto folder = canonical(runtime_folder());
  if (user != geteuid() || others_can_change(folder)) folder = public_folder();
  std::string path = folder / fmt::format("preload-{:016x}.cjs", std::hash<std::string_view>()(preload_source));
  if (!is_intact_preload(path)) write_preload(path);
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
  prepend_node_options(env, {"--require", preload_file(worker.uid.value_or(geteuid()))});
}

}  // namespace brood::detail
