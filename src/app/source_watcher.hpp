#pragma once

#include <map>
#include <set>

#include "app/config/app_config.hpp"
#include "core/fd_watcher.hpp"

namespace brood::app {

/// Watches an app's source files: those in its package or folder, apart from `node_modules` and hidden folders.
/// Other files do not count, so that an app which writes a log or an upload does not reload itself.
/// A `current` link that is pointed elsewhere counts, and the files behind it are watched from then on.
class SourceWatcher {
 public:
  explicit SourceWatcher(AppConfig app);

  /// The first file to change, once changes have paused. None is missed between calls.
  Task<std::filesystem::path> changed();

 private:
  void watch_release();
  void watch_folder(const std::filesystem::path& folder);
  void watch_tree(const std::filesystem::path& top);
  std::optional<std::filesystem::path> read_changes();

  AppConfig app_;
  Fd inotify_;
  detail::FdWatcher watcher_;
  std::map<int, std::filesystem::path> folders_;
  /// These count whatever they are called.
  std::set<std::filesystem::path> named_files_;
};

}  // namespace brood::app
