#pragma once

#include <map>
#include <set>

#include "app/config/app_config.hpp"
#include "app/watch_filter.hpp"
#include "core/fd_watcher.hpp"

namespace brood::app {

/// Watches an app's source files: those in its package or folder, apart from `node_modules` and hidden folders.
/// Other files do not count, so that an app which writes a log or an upload does not reload itself. An app with a
/// `watch_list` has that watched instead.
/// A `current` link that is pointed elsewhere counts, and the files behind it are watched from then on.
class SourceWatcher {
 public:
  explicit SourceWatcher(AppConfig app);

  /// The first file to change, once changes have paused. None is missed between calls.
  Task<std::filesystem::path> changed();

 private:
  void watch_release();
  /// False if it is watched already, or cannot be.
  bool watch_folder(const std::filesystem::path& folder);
  void watch_tree(const std::filesystem::path& top);
  [[nodiscard]] bool enters(const std::filesystem::path& folder) const;
  [[nodiscard]] bool counts(const std::filesystem::path& path, bool is_folder) const;
  std::optional<std::filesystem::path> read_changes();

  AppConfig app_;
  std::optional<WatchFilter> filter_;
  Fd inotify_;
  detail::FdWatcher watcher_;
  std::map<int, std::filesystem::path> folders_;
  /// These count whatever they are called.
  std::set<std::filesystem::path> named_files_;
};

}  // namespace brood::app
