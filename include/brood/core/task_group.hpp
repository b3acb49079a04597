#pragma once

#include <list>

#include <brood/core/condition.hpp>
#include <brood/core/task.hpp>

namespace brood {
namespace detail {

/// Runs `callable(args...)` from a frame that owns both, so a lambda's captures live as long as its task.
template <class F, class... Args>
Task<> call_owning(F callable, Args... args) {
  if constexpr (is_task<std::invoke_result_t<F&, Args&&...>>) {
    (void)co_await callable(std::move(args)...);
  } else {
    callable(std::move(args)...);
  }
  co_return;
}

template <class T>
Task<> discard_result(Task<T> task) {
  (void)co_await task;
}

}  // namespace detail

/// Owns any number of tasks and frees each as it finishes. Destroying the group cancels the rest.
///
/// The first failure cancels the others and is thrown by `wait`. If nobody has asked for it by the end of the
/// loop's turn, it ends `run`.
class TaskGroup {
 public:
  TaskGroup() = default;
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  ~TaskGroup();

  void add(Task<> task);

  template <class T>
  void add(Task<T> task) {
    add(detail::discard_result(std::move(task)));
  }

  /// Calls `callable(args...)` and keeps the callable, captures included, until its task ends.
  template <class F, class... Args>
    requires std::is_invocable_v<F&, Args&&...>
  void add(F callable, Args... args) {
    add(detail::call_owning(std::move(callable), std::move(args)...));
  }

  /// Finishes when the group is empty. Cancelling it leaves the tasks running.
  Task<> wait();
  void cancel() noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return members_.size(); }
  [[nodiscard]] bool empty() const noexcept { return members_.empty(); }

 private:
  using Members = std::list<Task<>>;

  Task<> keep(Task<> task, Members::iterator member);
  Task<> report_unclaimed_error();
  void record(std::exception_ptr error);

  Members members_;
  Condition settled_;
  std::exception_ptr error_;
  Task<> report_;
};

/// Gives a task to the loop. It keeps the loop alive only through what it waits for, and an error from it
/// ends `run`.
void background(Task<> task);

template <class T>
void background(Task<T> task) {
  background(detail::discard_result(std::move(task)));
}

template <class F, class... Args>
  requires std::is_invocable_v<F&, Args&&...>
void background(F callable, Args... args) {
  background(detail::call_owning(std::move(callable), std::move(args)...));
}

}  // namespace brood
