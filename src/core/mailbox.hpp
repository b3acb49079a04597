#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include <brood/base/fd.hpp>
#include <brood/core/callback.hpp>

#include "core/uv_handle.hpp"

namespace brood::detail {

/// Callbacks that other threads have left for one loop.
class Mailbox {
 public:
  explicit Mailbox(uv_loop_t* loop);

  /// From any thread. False if the loop has ended.
  bool post(Callback<> callback);

  // On the loop's thread:

  /// The loop stays alive, waiting for mail, while any hold is unreleased.
  void hold() noexcept;
  void release() noexcept;
  /// Drops the mail that is left, and takes no more.
  void close() noexcept;

 private:
  void deliver();

  std::mutex mutex_;
  std::vector<Callback<>> pending_;
  /// Not a `uv_async_t`: before 1.45 its loop spins while the thread that woke it is off its core, which on a busy
  /// machine is most times. Shared, so that it can be rung outside the lock. Null once the mailbox has closed.
  std::shared_ptr<const Fd> bell_;
  UvHandle<uv_poll_t> watcher_;
  int holds_ = 0;
};

/// While it is set, keeps this thread's loop alive for news from other threads.
class KeepAlive {
 public:
  explicit KeepAlive(bool wanted = false) { set(wanted); }
  KeepAlive(const KeepAlive&) = delete;
  KeepAlive& operator=(const KeepAlive&) = delete;
  ~KeepAlive() {
    if (held_ != nullptr) held_->release();
  }

  void set(bool wanted);

 private:
  Mailbox* held_ = nullptr;
};

}  // namespace brood::detail
