#pragma once

#include "cluster/primary.hpp"

namespace brood::detail {

/// Hosts this program's store for the worker, and tells it where that is. The cluster's definition is weak and does
/// nothing; the store's replaces it, so a program that does not use the store links none of it.
void host_store_for(WorkerCommand& worker);

}  // namespace brood::detail
