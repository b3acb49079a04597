#pragma once

#include <filesystem>
#include <optional>

namespace brood::app {

/// The longest start of the path that is a symbolic link, such as /srv/current of /srv/current/dist.
inline std::optional<std::filesystem::path> last_link_in(std::filesystem::path path) {
  std::error_code absent;
  for (; path.has_relative_path(); path = path.parent_path()) {
    if (is_symlink(path, absent)) return path;
  }
  return std::nullopt;
}

}  // namespace brood::app
