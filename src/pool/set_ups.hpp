#pragma once

#include <mutex>
#include <vector>

#include <brood/pool/job.hpp>

namespace brood::detail {

/// What each of a pool's workers must have run before its next job, in order. Any thread may use it.
class SetUps {
 public:
  using MakeJob = Function<std::unique_ptr<Job>()>;

  /// Gives its number.
  std::size_t add(MakeJob make_job) {
    const std::scoped_lock lock(mutex_);
    makers_.push_back(std::move(make_job));
    return size_++;
  }

  void withdraw(std::size_t number) {
    const std::scoped_lock lock(mutex_);
    makers_[number] = {};
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_.load(std::memory_order_acquire); }

  /// Null if it has been withdrawn.
  [[nodiscard]] std::unique_ptr<Job> make_job(std::size_t number) const {
    const std::scoped_lock lock(mutex_);
    return makers_[number] ? makers_[number]() : nullptr;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<MakeJob> makers_;
  std::atomic<std::size_t> size_ = 0;
};

}  // namespace brood::detail
