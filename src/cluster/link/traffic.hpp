#pragma once

// What a supervisor and its workers tell each other about clients. node/preload has the same shapes. A worker that
// does not know these messages ignores them, as Node ignores every unknown "NODE_" command.

#include <brood/value/convert.hpp>

#include "front/admission.hpp"

namespace brood::detail {

/// To a worker, which answers with a `TrafficReport`.
struct TrafficTerms {
  static constexpr std::string_view command = "NODE_BROOD_POLL";

  /// Whether to read the UDP sockets that all workers share.
  bool reads_datagrams = true;
  /// Whether to end every keep-alive connection, and HTTP/2 session, at the first chance.
  bool gives_up_clients = false;
  /// Or else: what share of its responses, and how many more, are to say `Connection: close`.
  double close_rate = 0;
  double close_count = 0;
  /// Whether to time its requests.
  std::optional<bool> times_requests{};
  BROOD_FIELDS(reads_datagrams, gives_up_clients, close_rate, close_count, times_requests)

  friend bool operator==(const TrafficTerms&, const TrafficTerms&) = default;
};

/// To a worker that is to leave. It may come again, with less time. Times are in milliseconds, and `DrainTerms`
/// explains them.
struct DrainRequest {
  static constexpr std::string_view command = "NODE_BROOD_DRAIN";

  std::string signal;
  std::int64_t for_requests = 0;
  std::int64_t for_streams = 0;
  std::int64_t spread = 0;
  std::int64_t idle_grace = 0;
  BROOD_FIELDS(signal, for_requests, for_streams, spread, idle_grace)
};

/// To a worker, with the channel on which one of its servers is sent clients under `Policy::request`.
struct DispatchNotice {
  static constexpr std::string_view command = "NODE_BROOD_DISPATCH";

  /// The primary's name for the address, and the worker's number for the server.
  std::string key;
  int server = 0;
  BROOD_FIELDS(key, server)
};

struct TrafficReport {
  static constexpr std::string_view command = "NODE_BROOD_REPORT";

  /// HTTP requests since it started. One has failed if it got a 5xx, or the worker hung up on it.
  double started = 0;
  double answered = 0;
  double failed = 0;
  /// The connections that have been used again since the last report.
  double clients = 0;
  /// The requests that have no answer yet, and whose clients still wait.
  double in_progress = 0;
  /// A `LatencyHistogram` of those that it has timed.
  std::optional<std::vector<double>> latency{};

  /// The rest is only counted once it has been asked to drain.
  bool draining = false;
  /// Its open connections, by what they are doing.
  double requests = 0;
  double streams = 0;
  double idle = 0;
  double closed_streams = 0;
  /// It has finished, and has called the app's shutdown handler.
  bool drained = false;
  BROOD_FIELDS(started, answered, failed, clients, in_progress, latency, draining, requests, streams, idle,
               closed_streams, drained)
};

/// One of the above, as it is sent.
template <class Fields>
Value as_command(const Fields& fields) {
  return Object{{"cmd", Fields::command}, {"body", fields}};
}

}  // namespace brood::detail
