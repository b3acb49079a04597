#pragma once

#include <brood/cluster/worker.hpp>

namespace brood::detail {

/// A listener that is closed sooner was only looking for a free port.
inline constexpr Duration longest_probe = std::chrono::seconds(1);

/// A port or path on which a worker has said that it listens.
struct OpenPort {
  cluster::Listening listening;
  /// It asked for any free port.
  bool is_any = false;
  Clock::time_point since{};
};

}  // namespace brood::detail
