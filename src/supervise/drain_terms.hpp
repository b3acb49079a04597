#pragma once

#include "cluster/link/traffic.hpp"
#include "supervise/supervision.hpp"

namespace brood::detail {

/// Why a worker is retired, which decides how long it gets.
enum class Departure : std::uint8_t {
  /// Others have its clients, and nobody waits for it.
  replaced,
  unhealthy,
  /// Clients wait for its replacement, which waits for it.
  restarting,
  stopping,
};

/// How a retiring worker is to leave.
struct DrainTerms {
  static DrainTerms of(Departure departure, const Supervision& rules, TimePoint now);

  /// The stricter of each, for a worker that is retired again. The signal is the other's.
  void tighten(const DrainTerms& other) noexcept;
  [[nodiscard]] DrainRequest to_request(TimePoint now) const;

  int signal = SIGTERM;
  TimePoint requests_until{};
  /// For WebSockets, event streams and connections that are not HTTP.
  TimePoint streams_until{};
  /// Those are closed one by one over this much time before that, so that their clients do not all return at once.
  Duration spread{};
  Duration idle_grace{};
  /// The shutdown handler's time counts from here, or from the end of the drain if that is later.
  TimePoint handler_from{};

  friend bool operator==(const DrainTerms&, const DrainTerms&) = default;
};

}  // namespace brood::detail
