#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>

namespace brood::app {

enum class ScriptKind : std::uint8_t {
  /// It has no `#!` line.
  unmarked,
  node,
  /// A shell script that ends by executing Node, as pnpm writes them.
  node_wrapper,
  other,
};

/// What a file's `#!` line makes of it.
inline ScriptKind script_kind(const std::filesystem::path& file) {
  std::string head(4096, '\0');
  std::ifstream(file).read(head.data(), static_cast<long>(head.size()));
  if (!head.starts_with("#!")) return ScriptKind::unmarked;
  if (head.find("node") < head.find('\n')) return ScriptKind::node;
  return head.find("exec node ") == std::string::npos ? ScriptKind::other : ScriptKind::node_wrapper;
}

}  // namespace brood::app
