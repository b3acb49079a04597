#pragma once

#include <brood/value/convert.hpp>

namespace brood::app {

/// What a command asks of a supervisor, as a line of JSON. The answer is `{result}` or `{error}`.
struct ControlRequest {
  std::string command{};
  /// For `reload`.
  std::optional<bool> rolling{};
  /// For `scale`.
  std::optional<unsigned> workers{};
  /// For `logs`.
  std::optional<std::size_t> lines{};
  std::optional<bool> follow{};
  BROOD_FIELDS(command, rolling, workers, lines, follow)
};

}  // namespace brood::app
