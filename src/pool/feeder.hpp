#pragma once

#include <deque>

#include "pool/job_process.hpp"

namespace brood::detail {

/// A job that has left the queue.
struct TakenJob {
  Job* job = nullptr;
  Value request;
};

/// Keeps one worker's process fed. While jobs are brief it sends them in batches, and if one of those turns out to be
/// slow, it takes back the ones behind it, for any process that is free.
class Feeder {
 public:
  /// All of a pool's feeders share `taken_back`, and one thread.
  Feeder(PoolWorker& worker, const JobProcessCommand& command, std::deque<TakenJob>& taken_back) noexcept
      : worker_(&worker),
        process_(worker.pool(), command),
        taken_back_(&taken_back),
        takes_batches_(command.takes_batches) {}

  /// Until the worker is to leave.
  Task<> serve();

 private:
  struct Batch {
    std::vector<Job*> jobs;
    /// The message, whose `calls` match the jobs.
    Value message;
    std::size_t settled = 0;
  };

  std::optional<TakenJob> take(bool only_shared);
  Task<> run_alone(TakenJob taken, bool is_sent);
  Task<> attempt(RunningJob& context, const Value& request, bool is_sent);
  void fill(Batch& batch, TakenJob first);
  Task<> run_batch(TakenJob first);
  Task<> settle_up_to(Batch& batch, std::size_t count);

  PoolWorker* worker_;
  JobProcess process_;
  std::deque<TakenJob>* taken_back_;
  std::size_t batch_size_ = 1;
  bool takes_batches_;
  bool is_leaving_ = false;
};

}  // namespace brood::detail
