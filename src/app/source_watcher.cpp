#include "app/source_watcher.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <cstring>

#include "io/scratch.hpp"

namespace brood::app {
namespace {

namespace fs = std::filesystem;

/// Editors and builds write several files, or one several times.
constexpr Duration pause_in_changes = std::chrono::milliseconds(200);

Fd open_inotify() {
  Fd fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (!fd) throw last_error("watch", "files");
  return fd;
}

bool is_skipped(const fs::path& path) {
  return path.filename() == "node_modules" || path.filename().native().starts_with('.');
}

bool is_source(const fs::path& file) {
  static const std::set<fs::path> extensions{".js",  ".cjs",  ".mjs",  ".jsx", ".ts", ".cts", ".mts",
                                             ".tsx", ".json", ".node", ".py",  ".rb", ".php", ".sh"};
  return extensions.contains(file.extension()) && !is_skipped(file);
}

fs::path project_of(const fs::path& entry) {
  for (auto folder = entry; folder != folder.root_path(); folder = folder.parent_path()) {
    if (exists(folder / "package.json")) return folder;
  }
  return entry.parent_path();
}

}  // namespace

SourceWatcher::SourceWatcher(const AppConfig& app)
    : inotify_(open_inotify()), watcher_(inotify_.get()), named_files_{app.entry} {
  for (const auto& file : app.env_files) named_files_.insert(weakly_canonical(file));
  for (const auto& file : named_files_) {
    if (!is_directory(file)) watch_folder(file.parent_path());
  }
  watch_tree(app.is_installed_program ? fs::path(app.command.cwd) : project_of(app.entry));
}

void SourceWatcher::watch_folder(const fs::path& folder) {
  const int watch = inotify_add_watch(inotify_.get(), folder.c_str(), IN_CLOSE_WRITE | IN_MOVE | IN_DELETE | IN_CREATE);
  if (watch >= 0) folders_[watch] = folder;
  if (watch < 0 && errno == ENOSPC)
    throw Error(std::errc::no_space_on_device, "watch", folder.string(),
                "there are more folders than fs.inotify.max_user_watches");
}

void SourceWatcher::watch_tree(const fs::path& top) {
  watch_folder(top);
  std::error_code gone;
  for (fs::directory_iterator entry(top, gone); !gone && entry != end(entry); entry.increment(gone)) {
    if (is_directory(entry->symlink_status(gone)) && !is_skipped(entry->path())) watch_tree(entry->path());
  }
}

std::optional<fs::path> SourceWatcher::read_changes() {
  std::optional<fs::path> first;
  const auto buffer = detail::scratch();
  const auto size = static_cast<std::size_t>(std::max(0L, read(inotify_.get(), buffer.data(), buffer.size())));
  inotify_event event{};
  for (std::size_t at = 0; at < size; at += sizeof event + event.len) {
    std::memcpy(&event, &buffer[at], sizeof event);
    if ((event.mask & IN_Q_OVERFLOW) != 0) first = first.value_or(*named_files_.begin());
    if ((event.mask & IN_IGNORED) != 0) folders_.erase(event.wd);
    if (event.len == 0) continue;
    const auto path = folders_[event.wd] / &buffer[at + sizeof event];
    if ((event.mask & IN_ISDIR) != 0) {
      if (!is_skipped(path)) watch_tree(path);
    } else if (!first && (is_source(path) || named_files_.contains(path))) {
      first = path;
    }
  }
  return first;
}

Task<fs::path> SourceWatcher::changed() {
  std::optional<fs::path> first;
  while (!first) {
    co_await watcher_.readable();
    first = read_changes();
  }
  do {
    co_await sleep(pause_in_changes);
  } while (read_changes());
  co_return std::move(*first);
}

}  // namespace brood::app
