#pragma once

#include <span>
#include <vector>

namespace brood::detail {

struct WorkerLoad {
  double requests_per_second = 0;
  /// The keep-alive connections that those came over.
  double clients = 0;
  double cpu_share = 0;
};

/// How many connections each worker should close, so that their clients return to the others. A connection stays with
/// the worker that accepted it, so without this one that is added or replaced would get none of a proxy's requests.
std::vector<unsigned> surplus_clients(std::span<const WorkerLoad> loads);

}  // namespace brood::detail
