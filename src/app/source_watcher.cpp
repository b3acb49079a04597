#include "app/source_watcher.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <cstring>

#include "base/runtime_folder.hpp"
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

SourceWatcher::SourceWatcher(AppConfig app) : app_(std::move(app)), inotify_(open_inotify()), watcher_(inotify_.get()) {
  watch_release();
}

void SourceWatcher::watch_release() {
  for (const auto& [watch, folder] : std::exchange(folders_, {})) inotify_rm_watch(inotify_.get(), watch);
  const auto real_file = [](const fs::path& file) { return weakly_canonical(file.parent_path()) / file.filename(); };
  const auto entry = is_directory(app_.entry) ? weakly_canonical(app_.logical_entry) : real_file(app_.logical_entry);
  named_files_.clear();
  if (!app_.watch_list) named_files_.insert(entry);
  for (const auto& file : app_.env_files) named_files_.insert(weakly_canonical(file));
  for (const auto& file : named_files_) {
    if (!is_directory(file)) watch_folder(file.parent_path());
  }
  if (app_.watch_list) {
    const std::vector<fs::path> own_folders{detail::state_folder(app_.store.state_name).parent_path(),
                                            detail::runtime_folder()};
    for (const auto& root : filter_.emplace(*app_.watch_list, app_.logs, own_folders).roots()) watch_tree(root);
  } else {
    watch_tree(app_.is_installed_program ? weakly_canonical(app_.logical_cwd) : project_of(entry));
  }
  if (!is_symlink(app_.release_link)) return;
  const auto link = real_file(app_.release_link);
  named_files_.insert(link);
  watch_folder(link.parent_path());
}

bool SourceWatcher::watch_folder(const fs::path& folder) {
  const int watch = inotify_add_watch(inotify_.get(), folder.c_str(), IN_CLOSE_WRITE | IN_MOVE | IN_DELETE | IN_CREATE);
  if (watch < 0 && errno == ENOSPC)
    throw Error(std::errc::no_space_on_device, "watch", folder.string(),
                "there are more folders than fs.inotify.max_user_watches");
  if (watch < 0) return false;
  // Links can lead to one folder in many ways, and in circles.
  std::error_code moved;
  const auto known = folders_.find(watch);
  if (known != folders_.end() && known->second != folder && equivalent(known->second, folder, moved)) return false;
  folders_[watch] = folder;
  return true;
}

void SourceWatcher::watch_tree(const fs::path& top) {
  if (!watch_folder(top)) return;
  std::error_code gone;
  for (fs::directory_iterator entry(top, gone); !gone && entry != end(entry); entry.increment(gone)) {
    if (enters(entry->path())) watch_tree(entry->path());
  }
}

bool SourceWatcher::enters(const fs::path& folder) const {
  std::error_code gone;
  const bool follows_links = filter_ && app_.watch_list && app_.watch_list->follows_links;
  if (!is_directory(follows_links ? status(folder, gone) : symlink_status(folder, gone))) return false;
  return filter_ ? filter_->enters(folder) : !is_skipped(folder);
}

bool SourceWatcher::counts(const fs::path& path, bool is_folder) const {
  if (!is_folder && named_files_.contains(path)) return true;
  return filter_ ? filter_->counts(path) : !is_folder && is_source(path);
}

std::optional<fs::path> SourceWatcher::read_changes() {
  std::optional<fs::path> first;
  const auto buffer = detail::scratch();
  const auto size = static_cast<std::size_t>(std::max(0L, read(inotify_.get(), buffer.data(), buffer.size())));
  inotify_event event{};
  for (std::size_t at = 0; at < size; at += sizeof event + event.len) {
    std::memcpy(&event, &buffer[at], sizeof event);
    if ((event.mask & IN_Q_OVERFLOW) != 0) first = first.value_or(app_.entry);
    if ((event.mask & IN_IGNORED) != 0) folders_.erase(event.wd);
    if (event.len == 0 || !folders_.contains(event.wd)) continue;
    const auto path = folders_[event.wd] / &buffer[at + sizeof event];
    if (enters(path)) watch_tree(path);
    if (!first && counts(path, (event.mask & IN_ISDIR) != 0)) first = path;
  }
  return first;
}

Task<fs::path> SourceWatcher::changed() {
  std::optional<fs::path> first;
  while (!first) {
    co_await watcher_.readable();
    first = read_changes();
  }
  if (app_.watch_list) co_await sleep(app_.watch_list->delay);
  do {
    co_await sleep(pause_in_changes);
  } while (read_changes());
  if (auto linked = app_.other_linked_release()) {
    app_.release = std::move(*linked);
    watch_release();
  }
  co_return std::move(*first);
}

}  // namespace brood::app
