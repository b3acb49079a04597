#pragma once

#include <brood/value/convert.hpp>

namespace brood::app {

/// What a command asks of a supervisor, as a line of JSON. The answer is `{result}` or `{error}`. A `stop` gets a
/// second result at its end. An error with `moved: true` is from a supervisor that has been upgraded meanwhile.
struct ControlRequest {
  std::string command{};
  /// For `reload`, `restart` and `rollback`.
  std::optional<bool> rolling{};
  std::optional<bool> force{};
  /// For `promote`, and for `canary`, which is a reload that an older supervisor must not carry out whole. Up to 1.
  std::optional<double> share{};
  /// For `scale`.
  std::optional<unsigned> workers{};
  /// For `logs`.
  std::optional<std::size_t> lines{};
  std::optional<bool> follow{};
  /// For `profile`.
  std::optional<int> slot{};
  std::optional<bool> heap{};
  std::optional<std::int64_t> milliseconds{};
  /// For `redeploy`, which is a reload or a restart that an older supervisor must not take for a plain one. These
  /// three have been through `escape_bytes`: an `AppLaunch` to replace the app's own, and variables to add.
  Value launch{};
  Value variables{};
  /// For `upgrade`: the path of the new binary.
  Value program{};
  /// For `redeploy`.
  std::optional<bool> restart{};
  BROOD_FIELDS(command, launch, variables, program, restart, rolling, force, share, workers, lines, follow, slot, heap,
               milliseconds)
};

}  // namespace brood::app
