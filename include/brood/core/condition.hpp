#pragma once

#include <brood/core/coroutine.hpp>

namespace brood {

/// Lets tasks on one loop wait for each other: `while (queue.empty()) co_await filled;`.
/// Waiters wake in the order they came, after the current callback. Waiting does not keep the loop alive.
class Condition {
 public:
  Condition() = default;
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;

  [[nodiscard]] bool has_waiters() const noexcept { return !waiters_.alone(); }

  void notify_one() noexcept {
    if (has_waiters()) static_cast<detail::Coroutine&>(waiters_.next()).schedule();
  }
  void notify_all() noexcept {
    while (has_waiters()) notify_one();
  }

  auto awaited_by(detail::Coroutine& waiter) noexcept {
    struct Awaiter : std::suspend_always {
      detail::Link* waiters;
      detail::Coroutine* waiter;
      void await_suspend(std::coroutine_handle<> frame) const noexcept {
        waiter->suspended(frame);
        waiter->move_before(*waiters);
      }
    };
    return Awaiter{{}, &waiters_, &waiter};
  }

 private:
  detail::Link waiters_;
};

/// `co_await Yield()` lets the other ready tasks run first. It does not let I/O or timers in: `immediate` does.
struct Yield {
  static auto awaited_by(detail::Coroutine& waiter) noexcept {
    struct Awaiter : std::suspend_always {
      detail::Coroutine* waiter;
      void await_suspend(std::coroutine_handle<> frame) const noexcept {
        waiter->suspended(frame);
        waiter->schedule();
      }
    };
    return Awaiter{{}, &waiter};
  }
};

}  // namespace brood
