#pragma once

#include <mutex>
#include <vector>

#include <brood/core/callback.hpp>

#include "core/uv_handle.hpp"

namespace brood::detail {

/// Callbacks that other threads have left for one loop.
class Mailbox {
 public:
  /// This thread's loop's.
  static const std::shared_ptr<Mailbox>& current();

  /// From any thread. False if the loop has ended.
  bool post(Callback<> callback);

  /// On the loop's thread: the loop stays alive, waiting for mail, while any hold is unreleased.
  void hold() noexcept;
  void release() noexcept;

 private:
  struct Owner;
  void deliver();

  std::mutex mutex_;
  std::vector<Callback<>> pending_;
  /// Null once the loop has ended.
  UvHandle<uv_async_t>* bell_ = nullptr;
  int holds_ = 0;
};

}  // namespace brood::detail
