#include <brood/core/join.hpp>

#include "pool/pool_core.hpp"

namespace brood::detail {
namespace {

Task<> emit_progress(const JobExtras& extras) {
  while (const auto value = co_await extras.from_job.receive()) extras.options.progress->emit(*value);
}

Task<> until_settled(Job& job) {
  while (!job.settled) co_await job.became_settled;
}

/// Finishes when the job does, or throws when it has run out of time.
Task<> follow(const JobExtras& extras) {
  const auto started = co_await extras.from_job.receive();
  if (!started) co_return;
  if (extras.options.timeout <= Duration::zero()) co_return co_await emit_progress(extras);
  const auto in_time = co_await within(emit_progress(extras), extras.options.timeout);
  if (in_time) co_return;
  // Timers come first on a loop that was busy, and the job may have finished long ago.
  const auto had_finished = co_await within(emit_progress(extras), std::chrono::milliseconds(2));
  if (!had_finished) throw job_timed_out(extras.options.timeout);
}

/// A job that waits for another occupies a worker, and all of them might. So it runs the other itself unless a
/// free worker has taken it.
Task<> run_unless_taken(Job& job) {
  co_await immediate();  // Its siblings are submitted first, for the free workers to take.
  auto queued = Job::State::queued;
  if (!job.state.compare_exchange_strong(queued, Job::State::running)) co_return;
  {
    const Loop::Aside submitters_loop;
    PoolWorker::current()->run_here(job);
  }
  PoolWorker::current()->count(job);
  job.settled = true;
}

Task<> see_through(Job& job, std::shared_ptr<PoolCore> pool, bool queued) {
  if (!queued) co_await pool->submit_when_there_is_room(job);
  if (pool->is_own_thread()) co_await run_unless_taken(job);
  if (!job.extras) co_return;
  const auto following = follow(*job.extras);
  // A job that never starts says nothing, and is only handed back.
  const auto close_when_settled = [&]() -> Task<> {
    co_await until_settled(job);
    job.extras->to_submitter.close();
  };
  const auto closing = close_when_settled();
  co_await following;
}

}  // namespace

Submitted::Submitted(Job* job, const JobOptions* options) : job_(job) {
  if (options == nullptr) return;
  std::unique_ptr<Job> until_complete(job);
  auto [to_submitter, from_job] = MessageChannel<Value>();
  job->extras = std::make_unique<JobExtras>(JobExtras{*options, std::move(to_submitter), std::move(from_job)});
  job_ = until_complete.release();
}

Submitted::~Submitted() {
  if (!job_->with_pool) {
    delete job_;
    return;
  }
  auto queued = Job::State::queued;
  if (!job_->settled && !job_->state.compare_exchange_strong(queued, Job::State::cancelled)) request_stop(*job_);
  if (job_->extras) job_->extras->from_job.close();
  job_->returns->abandon(*job_);
}

Task<> Submitted::enqueue(PoolCore& pool, std::optional<unsigned> worker) {
  const bool queued = pool.submit(*job_, worker);
  if (queued && !job_->extras && !pool.is_own_thread()) return {};
  return see_through(*job_, pool.shared_from_this(), queued);
}

}  // namespace brood::detail
