#pragma once

#include <csignal>

namespace brood::detail {

/// Holds signals back from this thread for a scope.
class SignalBlock {
 public:
  /// Blocks every signal.
  SignalBlock() noexcept {
    sigfillset(&blocked_);
    pthread_sigmask(SIG_BLOCK, &blocked_, &before_);
  }
  explicit SignalBlock(int number) noexcept {
    sigemptyset(&blocked_);
    sigaddset(&blocked_, number);
    pthread_sigmask(SIG_BLOCK, &blocked_, &before_);
  }
  SignalBlock(const SignalBlock&) = delete;
  SignalBlock& operator=(const SignalBlock&) = delete;
  ~SignalBlock() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  /// Drops one blocked signal that has been raised meanwhile.
  void discard_pending() const noexcept {
    const timespec no_wait{};
    sigtimedwait(&blocked_, nullptr, &no_wait);
  }

 private:
  sigset_t blocked_{};
  sigset_t before_{};
};

}  // namespace brood::detail
