#pragma once

#include <map>

#include "base/latency_histogram.hpp"

namespace brood::detail::front {

/// What has become of the requests that were dispatched one by one.
struct RequestCounts {
  void add(const RequestCounts& more) {
    for (const auto& [status, count] : more.by_status) by_status[status] += count;
    latency.add(more.latency);
    queue_time.add(more.queue_time);
    retried += more.retried;
    taken_back += more.taken_back;
  }

  /// Under 0, those whose client left or whose worker hung up first.
  std::map<int, double> by_status;
  /// From a request's head to the end of its response, or to the start of a stream.
  LatencyHistogram latency;
  /// From a request's head until it was sent to the worker that read it.
  LatencyHistogram queue_time;
  /// Sent again because their worker died.
  double retried = 0;
  /// Recovered unread from a worker.
  double taken_back = 0;
};

}  // namespace brood::detail::front
