#pragma once

#include <map>

#include "base/latency_histogram.hpp"
#include "supervise/probation.hpp"
#include "supervise/supervised_worker.hpp"

namespace brood::detail {

/// New workers that keep a share of the traffic until the operator decides, and how both releases have done meanwhile.
class Canary {
 public:
  struct Record {
    RequestTally requests;
    LatencyHistogram latency;
  };

  Canary(double first_share, TimePoint now) noexcept : share(first_share), began(now) {}

  /// Adds what the worker has reported since the last call. The first call for one that was there `before` adds
  /// nothing.
  void count(const SupervisedWorker& worker, bool before = false);
  /// What a promotion rests on.
  [[nodiscard]] std::string summary() const;

  double share;
  bool is_promoted = false;
  const TimePoint began;
  Record old;
  Record fresh;

 private:
  /// By worker.
  std::map<int, Record> counted_;
};

}  // namespace brood::detail
