#pragma once

#include <stop_token>

#include <brood/core/task.hpp>

namespace brood {

struct StoppedOptions {
  /// Whether waiting keeps the loop alive.
  bool referenced = true;
};

/// Finishes on this loop when any thread asks the token's source to stop. Race it against other work to make
/// that work stoppable.
Task<> stopped(std::stop_token token, StoppedOptions options = {});

}  // namespace brood
