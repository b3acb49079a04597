#pragma once

#include "cluster/link/open_port.hpp"
#include "supervise/supervision.hpp"

namespace brood::detail {

/// What the earlier workers in a slot have shown of their ports, and so what is asked of the next.
struct ExpectedPorts {
  /// Unknown until one has become ready.
  std::optional<bool> listens{};
  /// How long the last one took to open its ports.
  Duration time_to_open{};
  /// The key of the port that answers the health check.
  std::string health_port{};

  // Only for a worker that is to take over from one that serves:

  /// Clients would be refused without these.
  std::vector<cluster::Listening> required{};
  /// With those that a changed setting has moved.
  std::size_t count = 0;

  /// Asks for the ports that a worker of `old`, which started then, opened as it started.
  void require(std::span<const OpenPort> held, TimePoint started, std::size_t slot, const Release& old,
               const Release& next);
  /// Null if none is.
  [[nodiscard]] const cluster::Listening* first_missing(std::span<const OpenPort> open) const;
};

/// "port 3000", "UDP port 53" or a socket's path.
std::string describe_port(const cluster::Listening& port);

}  // namespace brood::detail
