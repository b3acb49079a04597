#pragma once

#include <cstdint>
#include <map>

#include <brood/core/event.hpp>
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

  /// Tells the owner of an upgraded connection that it is time to close it. False if nobody listens.
  bool send_away(int connection) {
    const auto entry = upgraded.extract(connection);
    const auto going_away = entry ? entry.mapped().going_away.lock() : nullptr;
    return going_away && going_away->emit();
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

  struct Upgrade {
    std::weak_ptr<Event<>> going_away;
    const void* server = nullptr;
  };
  /// By descriptor. One that has closed stays until its number is used again.
  std::map<int, Upgrade> upgraded;

  /// A drain is closing the streams one by one, so the servers must not close them all at once.
  bool spreads_closes = false;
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
