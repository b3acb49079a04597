#pragma once

// The machinery under `Task`. Nothing here is for direct use.

#include <coroutine>
#include <cstddef>
#include <exception>

namespace brood::detail {

/// A node of a circular list, and also the list's head. It leaves its list when destroyed.
class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() { unlink(); }

  [[nodiscard]] bool alone() const noexcept { return next_ == this; }
  [[nodiscard]] Link& next() const noexcept { return *next_; }

  void unlink() noexcept {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

  void move_before(Link& place) noexcept {
    unlink();
    previous_ = place.previous_;
    next_ = &place;
    previous_->next_ = place.previous_ = this;
  }

 private:
  Link* previous_ = this;
  Link* next_ = this;
};

class Join;

[[noreturn]] void throw_awaited_twice();

/// The part of a promise that does not depend on the result's type. A suspended coroutine waits for one
/// thing, so it is itself the node in a condition's list or the loop's ready queue.
class Coroutine : public Link {
 public:
  static void* operator new(std::size_t size);
  static void operator delete(void* frame, std::size_t size) noexcept;

  static std::suspend_never initial_suspend() noexcept { return {}; }
  void unhandled_exception() noexcept { error_ = std::current_exception(); }

  auto final_suspend() noexcept {
    struct Finish : std::suspend_always {
      Coroutine* self;
      void await_suspend(std::coroutine_handle<> frame) const noexcept { self->finish(frame); }
    };
    return Finish{{}, this};
  }

  /// Only Brood's own awaitables are accepted: every resumption must pass through the ready queue.
  template <class Awaitable>
  auto await_transform(Awaitable&& awaitable) {
    if constexpr (requires { awaitable.awaited_by(*this); }) {
      return awaitable.awaited_by(*this);
    } else {
      static_assert(sizeof(Awaitable) == 0,
                    "brood: co_await takes a Task. Calls such as spawn, send and write finish at once, and need none. "
                    "For a std::future or other blocking work, use offload.");
      return std::suspend_never();
    }
  }

  [[nodiscard]] bool done() const noexcept { return done_; }
  void suspended(std::coroutine_handle<> frame) noexcept { frame_ = frame.address(); }
  void rethrow_if_failed() const {
    if (error_) std::rethrow_exception(error_);
  }

  /// The error that it has ended with, if nobody has awaited it.
  [[nodiscard]] std::exception_ptr unseen_error() const noexcept { return observed_ ? nullptr : error_; }

  /// Puts the coroutine at the end of the ready queue.
  void schedule() noexcept;
  /// What the ready queue does with it: resumes it, or destroys it if it was released while it ran.
  void step();
  /// Gives up ownership, which cancels the coroutine if it has not finished.
  void release() noexcept;

 protected:
  void* entry_points_ = nullptr;
  bool was_taken_ = false;

 private:
  friend class Join;
  enum class Entry : unsigned char { resume, destroy };

  void finish(std::coroutine_handle<> frame) noexcept;
  void enter(Entry entry);
  [[nodiscard]] bool is_running() const noexcept;

  void* frame_ = nullptr;
  Join* join_ = nullptr;
  std::exception_ptr error_;
  bool done_ = false;
  bool observed_ = false;
  bool released_ = false;
};

/// Suspends one coroutine until a number of others have finished, or one of them has failed.
class Join {
 public:
  explicit Join(std::size_t count) noexcept : remaining_(count), settled_(count == 0) {}
  Join(const Join&) = delete;
  Join& operator=(const Join&) = delete;

  void watch(Coroutine& task) {
    if (task.join_ != nullptr) throw_awaited_twice();
    task.observed_ = true;
    task.join_ = this;
    if (task.done_) finished(task);
  }
  static void forget(Coroutine& task) noexcept { task.join_ = nullptr; }

  [[nodiscard]] bool settled() const noexcept { return settled_; }
  /// Whether a watched task was destroyed.
  [[nodiscard]] bool lost() const noexcept { return lost_; }
  /// The task that settled the join.
  [[nodiscard]] Coroutine* decisive() const noexcept { return decisive_; }

  void suspend(Coroutine& waiter, std::coroutine_handle<> frame) noexcept {
    waiter_ = &waiter;
    waiter.suspended(frame);
  }

  auto awaited_by(Coroutine& waiter) noexcept {
    struct Awaiter {
      Join* join;
      Coroutine* waiter;
      [[nodiscard]] bool await_ready() const noexcept { return join->settled_; }
      void await_suspend(std::coroutine_handle<> frame) const noexcept { join->suspend(*waiter, frame); }
      void await_resume() const {
        if (join->decisive_ != nullptr) join->decisive_->rethrow_if_failed();
      }
    };
    return Awaiter{this, &waiter};
  }

 private:
  friend class Coroutine;

  void finished(Coroutine& task) noexcept {
    if (!settled_ && (task.error_ || --remaining_ == 0)) settle(&task);
  }
  void settle(Coroutine* decisive) noexcept {
    settled_ = true;
    decisive_ = decisive;
    if (waiter_ != nullptr) waiter_->schedule();
  }

  Coroutine* waiter_ = nullptr;
  Coroutine* decisive_ = nullptr;
  std::size_t remaining_;
  bool settled_;
  bool lost_ = false;
};

[[noreturn]] void throw_cancelled();

}  // namespace brood::detail
