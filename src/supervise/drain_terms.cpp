#include "supervise/drain_terms.hpp"

#include <algorithm>

#include <brood/core/signal.hpp>

namespace brood::detail {

DrainTerms DrainTerms::of(Departure departure, const Supervision& rules, TimePoint now) {
  constexpr Duration moment = std::chrono::milliseconds(300);
  const bool in_a_hurry = departure == Departure::restarting || departure == Departure::stopping;
  const auto for_streams =
      departure == Departure::restarting ? std::min(moment, rules.drain_timeout) : rules.drain_timeout;
  const auto for_requests =
      departure == Departure::replaced ? std::max(rules.request_timeout, rules.drain_timeout) : rules.drain_timeout;
  return {.signal = rules.stop_signal,
          .requests_until = now + for_requests,
          .streams_until = now + for_streams,
          // At a stop they have nowhere to return to, and the app's handler may want to say goodbye.
          .spread = departure == Departure::stopping ? Duration::zero() : for_streams / 10 * 3,
          // Closing an idle connection could cross its next request.
          .idle_grace = in_a_hurry ? moment : rules.drain_timeout / 10 * 9,
          .handler_from = now + rules.drain_timeout};
}

void DrainTerms::tighten(const DrainTerms& other) noexcept {
  signal = other.signal;
  requests_until = std::min(requests_until, other.requests_until);
  streams_until = std::min(streams_until, other.streams_until);
  spread = std::min(spread, other.spread);
  idle_grace = std::min(idle_grace, other.idle_grace);
  handler_from = std::min(handler_from, other.handler_from);
}

DrainRequest DrainTerms::to_request(TimePoint now) const {
  const auto in_milliseconds = [](Duration time) {
    return std::max(Duration::zero(), time) / std::chrono::milliseconds(1);
  };
  return {.signal = signal_name(signal),
          .for_requests = in_milliseconds(requests_until - now),
          .for_streams = in_milliseconds(streams_until - now),
          .spread = in_milliseconds(spread),
          .idle_grace = in_milliseconds(idle_grace)};
}

}  // namespace brood::detail
