#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <thread>

#include "base/thread_env.hpp"
#include "core/doorbell.hpp"
#include "pool/job_queue.hpp"
#include "pool/parking.hpp"
#include "pool/returns.hpp"
#include "pool/running_job.hpp"
#include "pool/set_ups.hpp"

namespace brood::detail {

class PoolCore;

/// One of a pool's workers: a thread, or the task that drives a process.
class alignas(cache_line) PoolWorker {
 public:
  explicit PoolWorker(PoolCore& core);

  /// The worker that this thread is, if it runs jobs itself.
  static PoolWorker*& current() noexcept;

  /// Sleeps until there is a job. Null means that the worker is to leave.
  Job* next_job();
  /// For a task: the same, or nothing at all if it would have to sleep. It then waits for `may_have_job`.
  std::optional<Job*> try_next_job(bool only_shared);
  [[nodiscard]] bool may_have_job() const noexcept;
  void set_busy(bool is_busy) noexcept { busy_.store(is_busy, std::memory_order_relaxed); }
  /// Runs the job on this thread, unless `refusal` is set, which it then fails with.
  void run_here(Job& job, const std::exception_ptr& refusal = nullptr) noexcept;
  [[nodiscard]] RunningJob context_for(Job& job) const noexcept { return {job, handle_, terminated_}; }
  void count(const Job& job) noexcept;
  /// Counts the job and hands it back to its submitter.
  void finish(Job& job) noexcept;

  [[nodiscard]] PoolCore& pool() const noexcept { return *pool_; }

 private:
  friend class PoolCore;

  bool begin(Job& job);
  Job* next_in_any_state();
  Job* wait_for_job();
  std::optional<Job*> search();
  bool sleep_until_needed();
  bool nap();
  bool spin();
  void give_back(Job& job) noexcept;

  PoolCore* pool_;
  Pool handle_;
  std::stop_token terminated_;
  /// Of the last job's submitter, so that its count is not touched for each job.
  std::shared_ptr<Returns> returns_;
  std::array<const void*, 8> lately_returned_{this, this, this, this, this, this, this, this};
  std::size_t returned_count_ = 0;
  SpinPolicy spin_policy_;
  Parking parking_;

  std::atomic<bool> busy_ = false;
  std::atomic<std::uint64_t> completed_ = 0;
  std::atomic<std::uint64_t> failed_ = 0;

  /// Set when this worker has jobs of its own or is to leave. The rest is guarded by the pool's mutex.
  std::atomic<bool> summoned_ = false;
  std::deque<Job*> own_jobs_;
  bool dismissed_ = false;
};

/// What pools of threads and of processes share: the queue, the workers, and how they sleep and wake.
class PoolCore : public std::enable_shared_from_this<PoolCore> {
 public:
  /// `serve` is the main function of each worker's thread. Without one, the workers are `newcomers` for a thread that
  /// serves them all.
  explicit PoolCore(std::size_t max_queue, Function<void(PoolWorker&)> serve = {});

  /// Starts a thread that `joined` waits for.
  void add_thread(Function<void()> main);
  std::vector<PoolWorker*> take_newcomers();
  [[nodiscard]] bool has_newcomers() const noexcept { return has_newcomers_.load(); }
  void on_worker_left(const PoolWorker& worker);
  [[nodiscard]] std::size_t queued() const noexcept { return queue_.size(); }

  /// False if the queue is full. Throws if the pool is closed.
  bool submit(Job& job, std::optional<unsigned> worker);
  Task<> submit_when_there_is_room(Job& job);
  Task<> room();

  void resize(unsigned size);
  [[nodiscard]] unsigned size() const;
  [[nodiscard]] PoolStats stats() const;
  void count_lost_worker() noexcept { ++lost_workers_; }

  /// From now on the workers leave once they find no job.
  void close();
  [[nodiscard]] bool is_closed() const noexcept { return queue_.closed(); }
  Task<> close_gracefully();
  void terminate();
  /// After `close`: finishes when the workers' threads have been joined.
  static Task<> joined(std::shared_ptr<PoolCore> self);
  void join_blocking();

  [[nodiscard]] bool is_own_thread() const noexcept {
    return PoolWorker::current() != nullptr && &PoolWorker::current()->pool() == this;
  }

  SetUps set_ups;
  /// For workers that are tasks: a job has come, or the pool has closed.
  Doorbell news;
  /// For their thread: there are newcomers, or the pool has closed.
  Doorbell membership;

 private:
  friend class PoolWorker;

  void start_worker();
  void add_thread_locked(Function<void()> main);
  void wake_for_new_job();
  void wake_one_if_none_searches();
  PoolWorker& take_sleeper(std::vector<PoolWorker*>::iterator sleeper) noexcept;
  void summon(PoolWorker& worker);
  void join_those_that_left();

  std::size_t max_queue_;
  Function<void(PoolWorker&)> serve_;
  std::shared_ptr<ThreadEnv> env_ = ThreadEnv::current();
  std::stop_source terminated_;
  JobQueue queue_;
  /// Also rung when the last job that waited for room has gone in.
  Doorbell room_made_;
  std::atomic<std::size_t> waiting_for_room_ = 0;

  /// Workers that are looking for a job, or have been woken to, and those that sleep.
  alignas(cache_line) std::atomic<unsigned> searching_ = 0;
  alignas(cache_line) std::atomic<unsigned> sleeping_ = 0;
  /// Of the sleepers, those that will look for a job within a millisecond even if nobody wakes them.
  std::atomic<unsigned> napping_ = 0;
  std::atomic<bool> wake_is_put_off_ = false;

  alignas(cache_line) mutable std::mutex mutex_;
  /// The last to fall asleep is woken first, so a pool uses no more threads than it needs, and those are warm.
  std::vector<PoolWorker*> sleepers_;
  /// Those that count towards the size.
  std::vector<PoolWorker*> workers_;
  std::list<PoolWorker> all_workers_;
  std::vector<PoolWorker*> newcomers_;
  std::atomic<bool> has_newcomers_ = false;
  std::list<std::thread> threads_;
  std::list<std::thread> left_threads_;
  PoolStats of_those_that_left_;
  std::atomic<std::size_t> alive_ = 0;
  std::condition_variable worker_left_;
  Doorbell all_left_;
  std::atomic<std::uint64_t> lost_workers_ = 0;
};

}  // namespace brood::detail
