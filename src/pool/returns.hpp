#pragma once

#include <brood/core/timer.hpp>
#include <brood/pool/job.hpp>

#include "base/cpu_hints.hpp"
#include "core/doorbell.hpp"
#include "pool/job_queue.hpp"

namespace brood::detail {

/// Where finished jobs come back to the loop that submitted them. They come in batches: a loop that is busy
/// collects many for the price of one.
///
/// Waking a loop costs more than a small job, and takes a core from a worker. So while the pool has a backlog, results
/// wait until that has been worked off, or for a millisecond.
class Returns : public std::enable_shared_from_this<Returns> {
 public:
  /// This thread's loop's.
  static Returns& current();

  /// On the loop: the job is about to go to a pool.
  void expect(Job& job);
  /// On the loop: the job's task is gone. The job is freed when it comes back, and keeps the loop alive no longer.
  void abandon(Job& job) noexcept;

  /// From any thread, which must hold a `shared_ptr` to this: the job may be freed before the call returns.
  void give_back(Job& job, const JobQueue& its_queue) noexcept;
  /// From any thread: whether the loop had many jobs away within the last millisecond.
  [[nodiscard]] bool is_streaming() const noexcept { return will_look_soon_.load(); }

 private:
  struct Owner;

  Task<> collect();
  void look_again_soon();
  void receive(Job* newest) noexcept;
  void close() noexcept;

  alignas(cache_line) std::atomic<Job*> returned_ = nullptr;
  alignas(cache_line) Doorbell arrived_;
  std::atomic<bool> will_look_soon_ = false;

  alignas(cache_line) std::size_t away_ = 0;
  std::size_t awaited_ = 0;
  KeepAlive keep_alive_;
  Task<> collector_;
  Timer next_look_;

  /// Once the loop has ended: the jobs that are still away, which keep this alive for their workers.
  std::atomic<std::size_t> orphans_ = 0;
  std::shared_ptr<Returns> self_;
};

}  // namespace brood::detail
