#pragma once

#include <brood/pool/pool.hpp>
#include <brood/thread/port.hpp>

namespace brood::detail {

/// What a job with options carries. Most jobs have none, and stay small.
struct JobExtras {
  JobOptions options;
  /// A first message when the job starts, then its progress. Closed when it has finished.
  Port<Value> to_submitter;
  Port<Value> from_job;
};

/// From the submitter's thread.
void request_stop(Job& job);

}  // namespace brood::detail
