#pragma once

// A pool and its process exchange these messages, in `advanced` mode:
//   to the process    {name, args}, or to a C++ one a batch: {first, calls: [{name, args}, ...]}
//   from it           {brood: "ready"}, and for each job any {brood: "progress", value}, then {brood: "result", value}
//                     or {brood: "error", error}
// A job with no name does nothing.

#include <atomic>
#include <memory>
#include <string_view>

#include <brood/base/fd.hpp>

namespace brood::detail {

inline constexpr std::string_view pool_worker_variable = "BROOD_POOL_WORKER";

/// The text of node/pool_worker.cjs, which the build puts in the library.
extern const std::string_view node_pool_worker_source;

/// A word in memory that both share, by which the pool can take back the jobs of a batch that have not begun. They
/// are numbered from `first`, and no number is used twice. The first is never taken back.
class BatchClaims {
 public:
  /// Where the process finds it.
  static constexpr int descriptor = 4;

  static Fd create();
  explicit BatchClaims(int file);

  void offer(std::uint64_t first) const noexcept { next_->store(first + 1); }
  /// For the process: whether it may begin that job.
  [[nodiscard]] bool claim(std::uint64_t number) const noexcept {
    return next_->compare_exchange_strong(number, number + 1);
  }
  /// For the pool: the number of the first job that will now never begin.
  [[nodiscard]] std::uint64_t revoke() const noexcept { return next_->exchange(0); }

 private:
  std::shared_ptr<std::atomic<std::uint64_t>> next_;
};

}  // namespace brood::detail
