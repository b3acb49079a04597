#pragma once

#include <cstdint>
#include <map>

#include <brood/core/timer.hpp>

#include "base/latency_histogram.hpp"

namespace brood::detail {

/// What a loop's servers have done for their clients, and what their primary asks of them. The servers and the
/// cluster layer meet here, so that neither knows the other. A `Loop::local`.
struct ClientLedger {
  enum class Use : std::uint8_t { stream, idle, request };

  /// Whether a response on a connection that has been used before should end it.
  bool wants_to_close() noexcept {
    credit += close_rate;
    if (credit < 1) return false;
    credit -= 1;
    return true;
  }

  void note_use(int connection, Use use) noexcept {
    if (const auto found = connections->find(connection); found != connections->end()) found->second = use;
  }

  /// HTTP requests.
  std::uint64_t started = 0;
  std::uint64_t answered = 0;
  std::uint64_t failed = 0;
  /// Only while `times_requests`.
  LatencyHistogram latency;
  /// The connections that have been used again in this round. Each report begins a round.
  std::uint32_t clients = 0;
  std::uint32_t round = 1;
  /// By descriptor, those that came through the primary. An HTTP server keeps its own up to date once it is closing.
  /// Each connection shares the map, and may outlive the loop's locals.
  std::shared_ptr<std::map<int, Use>> connections = std::make_shared<std::map<int, Use>>();

  bool reads_datagrams = true;
  bool times_requests = false;
  double close_rate = 0;
  /// How many responses are due to end their connections.
  double credit = 0;
  /// Once the primary has asked for a drain: the least that an idle connection, and a request, are given.
  Duration idle_grace{};
  Duration request_grace{};
};

}  // namespace brood::detail
