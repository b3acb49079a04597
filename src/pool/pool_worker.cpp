#include "pool/pool_core.hpp"

namespace brood::detail {
namespace {

/// For a counter that only one thread writes.
void count_one(std::atomic<std::uint64_t>& counter) noexcept {
  counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

}  // namespace

PoolWorker::PoolWorker(PoolCore& core)
    : pool_(&core), handle_(Pool::borrowed(core)), terminated_(core.terminated_.get_token()) {}

PoolWorker*& PoolWorker::current() noexcept {
  static constinit thread_local PoolWorker* worker = nullptr;
  return worker;
}

Job* PoolWorker::next_job() {
  while (Job* job = next_in_any_state()) {
    if (begin(*job)) return job;
  }
  return nullptr;
}

std::optional<Job*> PoolWorker::try_next_job(bool only_shared) {
  while (true) {
    const bool was_closed = pool_->is_closed();
    std::optional<Job*> found;
    if (!only_shared) {
      found = search();
    } else if (Job* job = summoned_.load() ? nullptr : pool_->queue_.pop()) {
      found = job;
    }
    if (!found) return was_closed && !only_shared ? std::optional<Job*>(nullptr) : std::nullopt;
    pool_->room_made_.ring();
    if (*found == nullptr || begin(**found)) return found;
  }
}

bool PoolWorker::may_have_job() const noexcept { return summoned_.load() || pool_->queued() > 0 || pool_->is_closed(); }

/// False if it is not to run, and has been handed back.
bool PoolWorker::begin(Job& job) {
  const bool unwanted = terminated_.stop_requested();
  auto queued = Job::State::queued;
  if (job.state.compare_exchange_strong(queued, unwanted ? Job::State::cancelled : Job::State::running)) {
    set_busy(!unwanted);
    if (!unwanted) return true;
    job.error = std::make_exception_ptr(job_cancelled());
  }
  give_back(job);  // Cancelled, or already run by the job that submitted it.
  return false;
}

Job* PoolWorker::next_in_any_state() {
  Job* job = summoned_.load(std::memory_order_relaxed) ? nullptr : pool_->queue_.pop();
  if (job == nullptr) job = wait_for_job();
  pool_->room_made_.ring();
  return job;
}

Job* PoolWorker::wait_for_job() {
  auto& pool = *pool_;
  std::optional<Job*> found;
  for (bool may_spin = pool.searching_++ == 0; !found; may_spin = false) {
    do {
      found = search();
    } while (!found && may_spin && spin());
    if (!found && !sleep_until_needed()) found = nullptr;
  }
  // Submitters wake nobody while someone searches, so the last searcher passes the search on.
  if (--pool.searching_ == 0 && pool.queue_.size() > 0) pool.wake_one_if_none_searches();
  return *found;
}

/// A job, null if this worker is dismissed, or nothing at all.
std::optional<Job*> PoolWorker::search() {
  if (summoned_.load()) {
    const std::scoped_lock lock(pool_->mutex_);
    Job* own = own_jobs_.empty() ? nullptr : own_jobs_.front();
    if (own != nullptr) own_jobs_.pop_front();
    summoned_.store(dismissed_ || !own_jobs_.empty());
    if (own != nullptr || dismissed_) return own;
  }
  if (Job* job = pool_->queue_.pop()) return job;
  return std::nullopt;
}

/// False if the pool has closed and no job is left.
bool PoolWorker::sleep_until_needed() {
  auto& pool = *pool_;
  std::unique_lock lock(pool.mutex_);
  pool.sleepers_.push_back(this);
  ++pool.sleeping_;
  --pool.searching_;
  // A job that came while this one still counted as searching woke nobody.
  const bool has_work = summoned_.load() || pool.queue_.size() > 0;
  if (has_work || pool.queue_.closed()) {
    pool.take_sleeper(pool.sleepers_.end() - 1);
    return has_work;
  }
  lock.unlock();
  if (!nap()) parking_.park();
  return true;
}

/// The first millisecond of a sleep, if more jobs are likely to come. Says whether the sleep is over.
bool PoolWorker::nap() {
  if (!returns_ || !returns_->is_streaming()) return false;
  auto& pool = *pool_;
  ++pool.napping_;
  const bool was_woken = parking_.park_at_most(std::chrono::milliseconds(1));
  --pool.napping_;
  if (was_woken) return true;
  pool.wake_is_put_off_.store(false);
  if (pool.queued() > 0) pool.wake_one_if_none_searches();
  return false;
}

bool PoolWorker::spin() {
  return spin_policy_.spin([this] {
    // Looking takes the line away from the submitter, and a pause lets jobs pile up into a batch.
    pause_for(std::chrono::nanoseconds(700));
    return pool_->queue_.size() > 0 || summoned_.load();
  });
}

void PoolWorker::run_here(Job& job, const std::exception_ptr& refusal) noexcept {
  RunningJob context = context_for(job);
  try {
    if (refusal) std::rethrow_exception(refusal);
    context.begin();
    job.execute(context);
  } catch (...) {
    job.error = std::current_exception();
  }
  context.end();
}

void PoolWorker::count(const Job& job) noexcept { count_one(job.error ? failed_ : completed_); }

void PoolWorker::finish(Job& job) noexcept {
  count(job);
  set_busy(false);
  give_back(job);
}

void PoolWorker::give_back(Job& job) noexcept {
  if (returns_.get() != job.returns) returns_ = job.returns->shared_from_this();
  job.returned_earlier = std::exchange(lately_returned_[returned_count_++ % lately_returned_.size()], &job);
  returns_->give_back(job, pool_->queue_);
}

}  // namespace brood::detail
