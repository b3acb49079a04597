#include "app/watch_filter.hpp"

#include <fnmatch.h>

#include <span>

namespace brood::app {
namespace {

namespace fs = std::filesystem;
using PathParts = std::span<const std::string>;

std::vector<std::string> parts_of(const fs::path& path) {
  std::vector<std::string> parts;
  for (const auto& part : path.lexically_normal().relative_path()) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

std::string escaped_for_fnmatch(std::string_view text) {
  std::string escaped;
  for (const char letter : text)
    escaped.append(std::string_view("*?[(\\").find(letter) == std::string_view::npos ? "" : "\\") += letter;
  return escaped;
}

/// `{a,b}` as `@(a|b)`.
std::string braces_for_fnmatch(std::string_view glob) {
  std::string pattern;
  int depth = 0;
  for (const char letter : glob) {
    if (letter == '{') {
      pattern += "@(";
      ++depth;
    } else if (depth > 0 && (letter == ',' || letter == '}')) {
      pattern += letter == ',' ? '|' : ')';
      depth -= static_cast<int>(letter == '}');
    } else {
      pattern += letter;
    }
  }
  return pattern;
}

bool part_matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_EXTMATCH) == 0;
}

/// Whether the pattern matches the path, or a folder at most `levels` above it.
bool glob_covers(PathParts pattern, PathParts path, std::size_t levels) {
  if (pattern.empty()) return path.size() <= levels;
  if (pattern.front() == "**")
    return glob_covers(pattern.subspan(1), path, levels) ||
           (!path.empty() && glob_covers(pattern, path.subspan(1), levels));
  return !path.empty() && part_matches(pattern.front(), path.front()) &&
         glob_covers(pattern.subspan(1), path.subspan(1), levels);
}

/// Whether the pattern could cover something in the folder.
bool glob_leads_into(PathParts pattern, PathParts folder, std::size_t depth) {
  const auto [rest, below] = std::ranges::mismatch(
      pattern, folder, [](const auto& part, const auto& name) { return part != "**" && part_matches(part, name); });
  if (rest == pattern.end()) return static_cast<std::size_t>(folder.end() - below) <= depth;
  return below == folder.end() || *rest == "**";
}

}  // namespace

WatchFilter::WatchFilter(const WatchList& list, const LogConfig& logs, const std::vector<fs::path>& own_folders)
    : base_(weakly_canonical(list.base)), skips_hidden_(list.skips_hidden), depth_(list.depth.value_or(1U << 16U)) {
  for (const auto& written : list.patterns) patterns_.push_back(pattern_of(written));
  for (const auto& written : list.ignored) ignored_.push_back(pattern_of(written));
  for (const auto& folder : own_folders)
    ignored_.push_back(parts_of(escaped_for_fnmatch(weakly_canonical(folder).native())));
  for (const fs::path file : {logs.out, logs.err, logs.combined, logs.pid_file}) {
    if (file.empty()) continue;
    // With a slot's number, or a rotated file's.
    const auto stem = weakly_canonical(file.parent_path()) / file.stem();
    ignored_.push_back(parts_of(escaped_for_fnmatch(stem.native()) + "?(-+([0-9]))" +
                                escaped_for_fnmatch(file.extension().native()) + "?(.[0-9])"));
  }
}

WatchFilter::Parts WatchFilter::pattern_of(const std::string& written) const {
  return parts_of(fs::path(escaped_for_fnmatch(base_.native())) / braces_for_fnmatch(written));
}

std::vector<fs::path> WatchFilter::roots() const {
  const auto base = parts_of(base_);
  std::vector<fs::path> folders;
  for (const auto& pattern : patterns_) {
    auto& folder = folders.emplace_back("/");
    for (std::size_t at = 0; at < std::min(base.size(), pattern.size()) && pattern[at] == escaped_for_fnmatch(base[at]);
         ++at)
      folder /= base[at];
  }
  return folders;
}

bool WatchFilter::is_ignored(const Parts& path) const {
  const auto base = parts_of(base_);
  const auto is_hidden = [](const std::string& name) { return name.starts_with('.') || name == "node_modules"; };
  if (skips_hidden_ && std::any_of(std::ranges::mismatch(path, base).in1, path.end(), is_hidden)) return true;
  return std::ranges::any_of(ignored_, [&](const Parts& pattern) { return glob_covers(pattern, path, path.size()); });
}

bool WatchFilter::enters(const fs::path& folder) const {
  const auto parts = parts_of(folder);
  return !is_ignored(parts) &&
         std::ranges::any_of(patterns_, [&](const Parts& pattern) { return glob_leads_into(pattern, parts, depth_); });
}

bool WatchFilter::counts(const fs::path& path) const {
  const auto parts = parts_of(path);
  return !is_ignored(parts) &&
         std::ranges::any_of(patterns_, [&](const Parts& pattern) { return glob_covers(pattern, parts, depth_ + 1); });
}

}  // namespace brood::app
