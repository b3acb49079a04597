#pragma once

namespace brood {

/// The cores this process may use: the smaller of its CPU affinity and its cgroup's quota, and at least 1.
[[nodiscard]] unsigned available_parallelism();

}  // namespace brood
