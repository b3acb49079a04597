#include "supervise/canary.hpp"

#include <fmt/core.h>

namespace brood::detail {

void Canary::count(const SupervisedWorker& worker, bool before) {
  const auto& traffic = worker.seen.traffic;
  const Record total{{traffic.started, traffic.answered, traffic.failed},
                     traffic.latency ? LatencyHistogram(*traffic.latency) : LatencyHistogram()};
  const auto earlier = std::exchange(counted_[worker.id], total);
  if (before) return;
  auto& side = worker.on_trial ? fresh : old;
  side.requests.add(total.requests);
  side.requests.add(earlier.requests, -1);
  side.latency.add(total.latency);
  side.latency.add(earlier.latency, -1);
}

std::string Canary::summary() const {
  return fmt::format("as a canary the new workers failed {} of {} requests, and the old ones {} of {}",
                     fresh.requests.failed, fresh.requests.answered, old.requests.failed, old.requests.answered);
}

}  // namespace brood::detail
