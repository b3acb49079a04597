#pragma once

#include <optional>
#include <type_traits>
#include <utility>

#include <brood/core/coroutine.hpp>

namespace brood {

template <class T = void>
class Task;

namespace detail {

template <class T>
class Result : public Coroutine {
 public:
  template <class U = T>
  void return_value(U&& value) {
    value_.emplace(std::forward<U>(value));
  }
  T take() {
    rethrow_if_failed();
    if (!std::is_trivially_copyable_v<T> && std::exchange(was_taken_, true)) throw_awaited_twice();
    return std::move(*value_);
  }

 private:
  std::optional<T> value_;
};

template <>
class Result<void> : public Coroutine {
 public:
  static void return_void() noexcept {}
  void take() const { rethrow_if_failed(); }
};

template <class T>
inline constexpr bool is_task = false;
template <class T>
inline constexpr bool is_task<Task<T>> = true;

}  // namespace detail

/// One result, to come. Calling a function that returns a `Task` starts it at once; `co_await` gives its
/// result or throws its error. It has one awaiter; for several, make a `SharedTask` of it.
///
/// Destroying a task cancels it: its locals are destroyed where it waits, which cancels what it waits for.
/// A task that is running is destroyed at its next suspension. One that failed and was never awaited ends
/// `run` with its error when it is destroyed, and until then is reported on stderr after a second. A finished task
/// keeps its arguments, though not its locals, until it is destroyed.
template <class T>
class [[nodiscard]] Task {
 public:
  using value_type = T;

  class promise_type : public detail::Result<T> {
   public:
    Task get_return_object() noexcept {
      this->entry_points_ = std::coroutine_handle<promise_type>::from_promise(*this).address();
      return Task(this);
    }
  };

  Task() = default;
  Task(Task&& other) noexcept : promise_(std::exchange(other.promise_, nullptr)) {}
  Task& operator=(Task&& other) noexcept {
    Task(std::move(other)).swap(*this);
    return *this;
  }
  ~Task() {
    if (promise_ != nullptr) promise_->release();
  }

  /// Whether it has started and not yet finished.
  [[nodiscard]] bool pending() const noexcept { return promise_ != nullptr && !promise_->done(); }
  /// False if it is empty, moved from or cancelled.
  explicit operator bool() const noexcept { return promise_ != nullptr; }
  void cancel() noexcept { Task().swap(*this); }
  void swap(Task& other) noexcept { std::swap(promise_, other.promise_); }

  /// For `co_await` and the joins.
  [[nodiscard]] promise_type& promise() const {
    if (promise_ == nullptr) detail::throw_cancelled();
    return *promise_;
  }
  auto awaited_by(detail::Coroutine& waiter) const { return Awaiter(promise(), waiter); }

 private:
  class Awaiter {
   public:
    Awaiter(promise_type& task, detail::Coroutine& waiter) : task_(&task), waiter_(&waiter) { join_.watch(task); }
    Awaiter(const Awaiter&) = delete;
    Awaiter& operator=(const Awaiter&) = delete;
    ~Awaiter() {
      if (!join_.lost()) detail::Join::forget(*task_);
    }

    [[nodiscard]] bool await_ready() const noexcept { return join_.settled(); }
    void await_suspend(std::coroutine_handle<> frame) noexcept { join_.suspend(*waiter_, frame); }
    T await_resume() const {
      if (join_.lost()) detail::throw_cancelled();
      return task_->take();
    }

   private:
    detail::Join join_{1};
    promise_type* task_;
    detail::Coroutine* waiter_;
  };

  explicit Task(promise_type* promise) noexcept : promise_(promise) {}

  promise_type* promise_ = nullptr;
};

}  // namespace brood
