#include "supervise/balance.hpp"

#include <algorithm>
#include <cmath>

namespace brood::detail {

std::vector<unsigned> surplus_clients(std::span<const WorkerLoad> loads) {
  constexpr double fewest_per_second = 5;
  /// Each connection costs its client a handshake.
  constexpr double most_at_once = 500;
  std::vector<unsigned> surplus(loads.size());
  if (loads.empty()) return surplus;
  double fair = 0;
  for (const auto& load : loads) fair += load.requests_per_second / static_cast<double>(loads.size());
  const auto& least = *std::ranges::min_element(loads, {}, &WorkerLoad::requests_per_second);
  if (least.requests_per_second >= fair * 0.8) return surplus;
  std::ranges::transform(loads, surplus.begin(), [&](const WorkerLoad& load) {
    const double rate = load.requests_per_second;
    // One that answers fewer because its requests are harder is not helped by more.
    if (rate <= fair || rate < fewest_per_second || load.clients < 2 || least.cpu_share > load.cpu_share + 0.1)
      return 0U;
    // Moving one must narrow the gap, not turn it round.
    const double each = rate / load.clients;
    if (each * 1.2 > rate - least.requests_per_second) return 0U;
    return static_cast<unsigned>(std::clamp(std::round((rate - fair) / each), 1.0, most_at_once));
  });
  return surplus;
}

}  // namespace brood::detail
