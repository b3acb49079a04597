#include <brood/core/task_group.hpp>
#include <brood/core/timer.hpp>

#include "core/loop.hpp"

namespace brood {

TaskGroup::~TaskGroup() {
  cancel();
  auto* loop = detail::Loop::find();
  if (error_ && loop != nullptr && std::uncaught_exceptions() == 0) loop->fail(error_);
}

void TaskGroup::add(Task<> task) {
  if (task.pending()) {
    const auto member = members_.emplace(members_.end());
    *member = keep(std::move(task), member);
    return;
  }
  detail::Join join(1);
  join.watch(task.promise());
  detail::Join::forget(task.promise());
  try {
    task.promise().take();
  } catch (...) {
    record(std::current_exception());
  }
}

Task<> TaskGroup::keep(Task<> task, Members::iterator member) {
  std::exception_ptr error;
  try {
    co_await task;
  } catch (...) {
    error = std::current_exception();
  }
  // The task's arguments may own this very group, so they go last, with this frame.
  members_.erase(member);
  if (error) record(error);
  if (members_.empty()) settled_.notify_all();
}

void TaskGroup::record(std::exception_ptr error) {
  if (error_) return;
  error_ = std::move(error);
  report_ = report_unclaimed_error();
  cancel();
}

Task<> TaskGroup::report_unclaimed_error() {
  co_await immediate();
  if (error_) detail::Loop::current().fail(std::exchange(error_, nullptr));
}

Task<> TaskGroup::wait() {
  while (!members_.empty() && !error_) co_await settled_;
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void TaskGroup::cancel() noexcept {
  // A destructor may add a task, so take them one at a time, newest first.
  while (!members_.empty()) {
    const Task<> last = std::move(members_.back());
    members_.pop_back();
  }
  settled_.notify_all();
}

void background(Task<> task) { detail::Loop::current().adopt(std::move(task)); }

}  // namespace brood
