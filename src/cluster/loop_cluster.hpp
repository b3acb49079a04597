#pragma once

// What `cluster::supervise` needs of this loop's cluster. Both throw in a worker.

#include "cluster/primary.hpp"

namespace brood::detail {

Primary& loop_primary();

/// As `cluster::fork`. Unless `from_disk`, this program stays this program even if its file has been replaced.
std::shared_ptr<WorkerLink> fork_supervised(int slot, bool from_disk);

}  // namespace brood::detail
