#pragma once

#include "app/config/app_options.hpp"

namespace brood::app {

/// Tells which paths an app's `watch_list` takes in. Its patterns are chokidar's: `*`, `**`, `?`, `[a-z]` and `{a,b}`.
/// What the supervisor itself writes is never among them, or each reload would cause the next.
class WatchFilter {
 public:
  /// Follows the links to the list's folder as they are now.
  WatchFilter(const WatchList& list, const LogConfig& logs, const std::vector<std::filesystem::path>& own_folders);

  /// The folders from which to look for the rest, since a named one may be yet to be made.
  [[nodiscard]] std::vector<std::filesystem::path> roots() const;
  /// Whether anything in the folder, or below it, could count.
  [[nodiscard]] bool enters(const std::filesystem::path& folder) const;
  [[nodiscard]] bool counts(const std::filesystem::path& path) const;

 private:
  using Parts = std::vector<std::string>;

  [[nodiscard]] Parts pattern_of(const std::string& written) const;
  [[nodiscard]] bool is_ignored(const Parts& path) const;

  std::filesystem::path base_;
  std::vector<Parts> patterns_;
  std::vector<Parts> ignored_;
  bool skips_hidden_;
  std::size_t depth_;
};

}  // namespace brood::app
