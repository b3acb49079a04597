#pragma once

#include <brood/brood.hpp>

#include "meter.hpp"

inline void check(bool is_right) {
  if (!is_right) throw std::runtime_error("a wrong answer");
}

/// Keeps so many calls of `work` going, and prints how many end in a second.
template <class Work>
brood::Task<> print_rate_of(int in_flight, Work work) {
  Meter meter;
  const auto lane = [&]() -> brood::Task<> {
    for (; meter.is_running(); meter.count()) co_await work();
  };
  brood::TaskGroup lanes;
  for (int count = 0; count < in_flight; ++count) lanes.add(lane());
  co_await lanes.wait();
  meter.print_rate();
}

/// Keeps so many messages on their way to `peer` and back, and prints how many return in a second. Each echo is
/// counted, and the last must pass `is_right`.
template <class Peer, class Send, class IsRight>
brood::Task<> print_echo_rate(const Peer& peer, int in_flight, Send send, IsRight is_right) {
  send();
  co_await peer.receive();
  Meter meter;
  for (int count = 0; count < in_flight; ++count) send();
  while (in_flight > 0) {
    const auto echo = co_await peer.receive();
    meter.count();
    if (meter.is_running()) {
      send();
    } else if (--in_flight == 0) {
      check(is_right(echo.value()));
    }
  }
  meter.print_rate();
}
