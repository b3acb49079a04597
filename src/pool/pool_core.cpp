#include "pool/pool_core.hpp"

#include <algorithm>
#include <map>

#include <brood/base/cores.hpp>

#include "base/scope_exit.hpp"
#include "thread/this_thread.hpp"

namespace brood::detail {
namespace {

constexpr unsigned most_pool_workers = 4096;

/// This loop's jobs that wait for room in a pool. Only the first in line watches the queue, so a free place
/// wakes one task however many wait.
class WaitingLines {
 public:
  struct Line {
    bool has_first = false;
    Condition next;
  };

  std::shared_ptr<Line> line_for(const PoolCore* pool) {
    std::erase_if(lines_, [](const auto& entry) { return entry.second.expired(); });
    auto line = lines_[pool].lock();
    if (!line) lines_[pool] = line = std::make_shared<Line>();
    return line;
  }

 private:
  std::map<const PoolCore*, std::weak_ptr<Line>> lines_;
};

Error closed_pool() { return {std::errc::operation_canceled, "submit", "a job", "the pool is closed"}; }

}  // namespace

PoolCore::PoolCore(std::size_t max_queue, Function<void(PoolWorker&)> serve)
    : max_queue_(std::max<std::size_t>(max_queue, 1)), serve_(std::move(serve)) {}

bool PoolCore::submit(Job& job, std::optional<unsigned> worker) {
  auto& returns = Returns::current();
  if (worker) {
    if (is_own_thread())
      throw Error(std::errc::resource_deadlock_would_occur, "run", "a job on all workers",
                  "a job of the same pool cannot");
    const std::scoped_lock lock(mutex_);
    if (queue_.closed()) throw closed_pool();
    // The pool may have shrunk since the caller counted.
    auto& target = *workers_[*worker % workers_.size()];
    target.own_jobs_.push_back(&job);
    returns.expect(job);
    summon(target);
    return true;
  }
  // A job's own jobs are part of work that the pool has already accepted.
  const auto limit = is_own_thread() ? std::nullopt : std::optional(max_queue_);
  const auto admission = queue_.push(job, limit, [&] { returns.expect(job); });
  if (admission == JobQueue::Admission::closed) throw closed_pool();
  if (admission == JobQueue::Admission::full) return false;
  wake_for_new_job();
  news.ring();
  return true;
}

// A worker that is woken for each job may take the submitter's core each time. So a loop that submits a stream of jobs
// wakes one when its turn ends. If it blocks before that, a worker's nap ends instead.
void PoolCore::wake_for_new_job() {
  if (napping_.load() == 0) {
    wake_one_if_none_searches();
  } else if (!wake_is_put_off_.load() && !wake_is_put_off_.exchange(true)) {
    next_tick([self = shared_from_this()] {
      self->wake_is_put_off_.store(false);
      if (self->queued() > 0) self->wake_one_if_none_searches();
    });
  }
}

void PoolCore::wake_one_if_none_searches() {
  if (sleeping_.load() == 0 || searching_.load() > 0) return;
  std::unique_lock lock(mutex_);
  if (sleepers_.empty()) return;
  auto& worker = take_sleeper(sleepers_.end() - 1);
  lock.unlock();
  worker.parking_.unpark();
}

/// It counts as searching from now, so that the jobs that follow wake nobody else.
PoolWorker& PoolCore::take_sleeper(std::vector<PoolWorker*>::iterator sleeper) noexcept {
  auto& worker = **sleeper;
  sleepers_.erase(sleeper);
  --sleeping_;
  ++searching_;
  return worker;
}

void PoolCore::summon(PoolWorker& worker) {
  worker.summoned_.store(true);
  news.ring();
  const auto sleeper = std::ranges::find(sleepers_, &worker);
  if (sleeper != sleepers_.end()) take_sleeper(sleeper).parking_.unpark();
}

Task<> PoolCore::room() {
  const auto self = shared_from_this();
  const KeepAlive until_done(true);
  const auto has_room = [this] { return queue_.size() < max_queue_ || queue_.closed(); };
  if (!has_room()) co_await room_made_.until(has_room);
}

Task<> PoolCore::submit_when_there_is_room(Job& job) {
  const auto line = Loop::current().local<WaitingLines>().line_for(this);
  bool first = false;
  ++waiting_for_room_;
  const ScopeExit leave([&] {
    if (first) line->has_first = false;
    if (!line->has_first) line->next.notify_one();
    if (--waiting_for_room_ == 0) room_made_.ring();
  });
  while (line->has_first) co_await line->next;
  first = line->has_first = true;
  while (!submit(job, std::nullopt)) co_await room();
}

Task<> PoolCore::close_gracefully() {
  const auto self = shared_from_this();
  const KeepAlive until_done(true);
  const auto all_are_in = [this] { return waiting_for_room_.load() == 0; };
  if (!all_are_in()) co_await room_made_.until(all_are_in);
  close();
  co_await joined(self);
}

void PoolCore::resize(unsigned size) {
  if (size > most_pool_workers)
    throw Error(std::errc::invalid_argument, "resize", "a pool", "it can have at most 4096 workers");
  if (size == 0) size = available_parallelism();
  join_those_that_left();
  const std::scoped_lock lock(mutex_);
  if (queue_.closed()) throw Error(std::errc::operation_canceled, "resize", "a pool", "it is closed");
  while (workers_.size() < size) start_worker();
  for (; workers_.size() > size; workers_.pop_back()) {
    workers_.back()->dismissed_ = true;
    summon(*workers_.back());
  }
}

void PoolCore::start_worker() {
  std::list<PoolWorker> worker;
  auto* const own = &worker.emplace_back(*this);
  workers_.reserve(workers_.size() + 1);
  if (serve_) {
    add_thread_locked([this, own] {
      serve_(*own);
      on_worker_left(*own);
    });
  } else {
    newcomers_.push_back(own);
    has_newcomers_ = true;
    membership.ring();
  }
  workers_.push_back(own);
  all_workers_.splice(all_workers_.end(), worker);
}

void PoolCore::add_thread(Function<void()> main) {
  const std::scoped_lock lock(mutex_);
  add_thread_locked(std::move(main));
}

void PoolCore::add_thread_locked(Function<void()> main) {
  std::list<std::thread> thread(1);
  auto whole = [self = shared_from_this(), main = std::move(main), place = thread.begin()] {
    main();
    {
      const std::scoped_lock lock(self->mutex_);
      self->left_threads_.splice(self->left_threads_.end(), self->threads_, place);
      --self->alive_;
    }
    self->worker_left_.notify_all();
    self->all_left_.ring();
  };
  thread.front() = start_thread(ThreadIdentity::make(env_, terminated_.get_token()), std::move(whole));
  threads_.splice(threads_.end(), thread);
  ++alive_;
}

std::vector<PoolWorker*> PoolCore::take_newcomers() {
  const std::scoped_lock lock(mutex_);
  has_newcomers_ = false;
  return std::exchange(newcomers_, {});
}

void PoolCore::on_worker_left(const PoolWorker& worker) {
  const std::scoped_lock lock(mutex_);
  of_those_that_left_.completed += worker.completed_;
  of_those_that_left_.failed += worker.failed_;
  std::erase(workers_, &worker);
  all_workers_.remove_if([&](const PoolWorker& each) { return &each == &worker; });
}

void PoolCore::join_those_that_left() {
  std::unique_lock lock(mutex_);
  auto left = std::exchange(left_threads_, {});
  lock.unlock();
  for (auto& thread : left) thread.join();
}

unsigned PoolCore::size() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<unsigned>(workers_.size());
}

PoolStats PoolCore::stats() const {
  const std::scoped_lock lock(mutex_);
  PoolStats stats = of_those_that_left_;
  stats.workers = static_cast<unsigned>(workers_.size());
  stats.queued = queue_.size();
  stats.lost_workers = lost_workers_;
  for (const auto& worker : all_workers_) {
    stats.busy += worker.busy_ ? 1U : 0U;
    stats.queued += worker.own_jobs_.size();
    stats.completed += worker.completed_;
    stats.failed += worker.failed_;
  }
  return stats;
}

void PoolCore::close() {
  {
    const std::scoped_lock lock(mutex_);
    queue_.close();
    while (!sleepers_.empty()) take_sleeper(sleepers_.end() - 1).parking_.unpark();
  }
  news.ring();
  membership.ring();
  room_made_.ring();
}

void PoolCore::terminate() {
  terminated_.request_stop();
  close();
  // Here, so that they settle now and not only once a running job has returned.
  while (Job* job = queue_.pop()) {
    auto queued = Job::State::queued;
    if (job->state.compare_exchange_strong(queued, Job::State::cancelled))
      job->error = std::make_exception_ptr(job_cancelled());
    job->returns->shared_from_this()->give_back(*job, queue_);
  }
}

Task<> PoolCore::joined(std::shared_ptr<PoolCore> self) {
  const KeepAlive until_done(true);
  const auto all_left = [&] { return self->alive_.load() == 0; };
  co_await self->all_left_.until(all_left);
  self->join_those_that_left();
}

void PoolCore::join_blocking() {
  std::unique_lock lock(mutex_);
  worker_left_.wait(lock, [this] { return alive_.load() == 0; });
  lock.unlock();
  join_those_that_left();
}

}  // namespace brood::detail
