#pragma once

#include <brood/value/convert.hpp>

namespace brood::app {

/// What a command asks of a supervisor, as a line of JSON. The answer is `{result}` or `{error}`. A `stop` gets a
/// second result at its end.
struct ControlRequest {
  std::string command{};
  /// For `reload`, `restart` and `rollback`.
  std::optional<bool> rolling{};
  std::optional<bool> force{};
  /// For `scale`.
  std::optional<unsigned> workers{};
  /// For `logs`.
  std::optional<std::size_t> lines{};
  std::optional<bool> follow{};
  /// For `profile`.
  std::optional<int> slot{};
  std::optional<bool> heap{};
  std::optional<std::int64_t> milliseconds{};
  BROOD_FIELDS(command, rolling, force, workers, lines, follow, slot, heap, milliseconds)
};

}  // namespace brood::app
