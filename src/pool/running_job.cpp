#include "pool/running_job.hpp"

#include <fmt/core.h>

#include <map>
#include <mutex>

#include "core/loop.hpp"

namespace brood::detail {
namespace {

/// The stop sources of the running jobs that have asked for a token. Few do, so they are kept out of `Job`.
struct StopSources {
  static StopSources& instance() {
    static auto* const sources = new StopSources;  // Outlives every thread.
    return *sources;
  }

  std::mutex mutex;
  std::map<const Job*, std::stop_source> by_job;
};

}  // namespace

Job::Job() noexcept = default;
Job::~Job() = default;

Task<> fail_when_stopped(std::stop_token token, StoppedOptions options) {
  co_await stopped(std::move(token), options);
  throw job_cancelled();
}

void run_aside(JobContext& context, const Function<Task<>()>& main) {
  const Loop::Aside callers_loop;
  run_loop([&] {
    background(fail_when_stopped(context.stop_token(), {.referenced = false}));
    return main();
  });
}

Error job_timed_out(Duration limit) {
  return {std::errc::timed_out, "run", "a job",
          fmt::format("timed out after {} ms", limit / std::chrono::milliseconds(1))};
}

Error job_cancelled() { return {std::errc::operation_canceled, "run", "a job", "its pool was closed"}; }

void request_stop(Job& job) {
  job.stop_requested.store(true);
  auto& sources = StopSources::instance();
  std::unique_lock lock(sources.mutex);
  const auto found = sources.by_job.find(&job);
  if (found == sources.by_job.end()) return;
  const auto source = found->second;
  lock.unlock();
  source.request_stop();
}

RunningJob::~RunningJob() {
  if (!stopper_) return;
  auto& sources = StopSources::instance();
  const std::scoped_lock lock(sources.mutex);
  sources.by_job.erase(job_);
}

void RunningJob::begin() {
  if (!job_->extras || std::exchange(begun_, true)) return;
  if (const auto limit = job_->extras->options.timeout; limit > Duration::zero()) deadline_ = Clock::now() + limit;
  tell_submitter({});
}

void RunningJob::end() noexcept {
  if (!job_->extras) return;
  if (overdue()) job_->error = std::make_exception_ptr(job_timed_out(job_->extras->options.timeout));
  job_->extras->to_submitter.close();
}

bool RunningJob::stop_requested() const {
  return job_->stop_requested.load(std::memory_order_relaxed) || pool_terminated_->stop_requested() || overdue();
}

std::stop_token RunningJob::stop_token() {
  if (!stopper_) {
    stopper_ = std::make_unique<Stopper>(*pool_terminated_);
    auto& sources = StopSources::instance();
    const std::scoped_lock lock(sources.mutex);
    sources.by_job.emplace(job_, stopper_->source);
  }
  if (job_->stop_requested.load()) stopper_->source.request_stop();
  return stopper_->source.get_token();
}

void RunningJob::progress(Value value) {
  if (job_->extras && job_->extras->options.progress != nullptr) tell_submitter(std::move(value));
}

void RunningJob::tell_submitter(Value value) const {
  try {
    job_->extras->to_submitter.post(std::move(value));
  } catch (const Error& error) {
    if (error.code() != std::errc::broken_pipe) throw;  // Otherwise the submitter has just lost interest.
  }
}

}  // namespace brood::detail
