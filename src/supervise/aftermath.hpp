#pragma once

// What a change has left behind, in words for the operator.

#include "supervise/fleet.hpp"

namespace brood::detail {

/// What retiring workers could not finish.
struct Cuts {
  static Cuts of(const SupervisedWorker& worker) noexcept;

  double requests = 0;
  double streams = 0;
};

/// "2 requests and 1 stream were cut", or nothing.
std::string describe_cuts(const Cuts& cuts);

/// What became of retired workers: what was cut, and who is still draining. Empty if they all simply left.
std::string describe_departures(std::span<const WorkerPtr> retired);

/// What serves after a rollout of `failed`, which began then: "goes on as it was", if that is true.
std::string describe_survivors(const Fleet& fleet, const Release& failed, TimePoint began);

}  // namespace brood::detail
