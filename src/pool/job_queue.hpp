#pragma once

#include <mutex>

#include <brood/pool/job.hpp>

#include "base/cpu_hints.hpp"
#include "thread/slot_queue.hpp"

namespace brood::detail {

/// Jobs in the order they came, for any number of threads at each end. Each end has its own lock, so submitters
/// and workers never wait for each other.
class JobQueue {
 public:
  enum class Admission : std::uint8_t { queued, full, closed };

  /// `prepare` is called just before the job goes in. No `limit` also lets it into a closed queue.
  template <class Prepare>
  Admission push(Job& job, std::optional<std::size_t> limit, const Prepare& prepare) {
    const std::scoped_lock lock(back_lock_);
    if (limit && closed_.load(std::memory_order_relaxed)) return Admission::closed;
    // The workers' count is fetched only when the remembered one leaves no room.
    if (limit && slots_.pushed_by_me() - known_taken_ >= *limit) {
      known_taken_ = taken_.load();
      if (slots_.pushed_by_me() - known_taken_ >= *limit) return Admission::full;
    }
    void* slot = slots_.back();
    prepare();
    new (slot) Job*(&job);
    slots_.push();
    return Admission::queued;
  }

  /// Null if there is none.
  Job* pop() noexcept {
    const std::scoped_lock lock(front_lock_);
    void* slot = slots_.front();
    if (slot == nullptr) return nullptr;
    Job* job = *static_cast<Job**>(slot);
    for (const std::size_t distance : {1U, 6U}) {
      if (void* coming = slots_.ahead(distance)) prefetch_object(*static_cast<Job**>(coming));
    }
    slots_.pop();
    taken_.store(slots_.popped_by_me());
    return job;
  }

  void close() noexcept {
    const std::scoped_lock lock(back_lock_);
    closed_.store(true);
  }

  [[nodiscard]] bool closed() const noexcept { return closed_.load(); }
  [[nodiscard]] std::size_t size() const noexcept {
    const auto taken = taken_.load();
    return slots_.pushed() - taken;
  }

 private:
  SlotQueue slots_{sizeof(Job*), alignof(Job*)};  // NOLINT(bugprone-sizeof-expression)
  alignas(cache_line) std::mutex back_lock_;
  std::uint64_t known_taken_ = 0;
  alignas(cache_line) std::atomic<bool> closed_ = false;
  alignas(cache_line) std::mutex front_lock_;
  std::atomic<std::uint64_t> taken_ = 0;
};

}  // namespace brood::detail
