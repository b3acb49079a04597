#include <brood/base/error.hpp>
#include <brood/core/coroutine.hpp>

#include "core/loop.hpp"

namespace brood::detail {

void* Coroutine::operator new(std::size_t size) {
  Loop* loop = Loop::find();
  return loop != nullptr ? loop->frames().allocate(size) : FramePool::allocate_fresh(size);
}

void Coroutine::operator delete(void* frame, std::size_t size) noexcept {
  if (Loop* loop = Loop::find()) {
    loop->frames().recycle(frame, size);
  } else {
    ::operator delete(frame);
  }
}

void Coroutine::schedule() noexcept {
  Loop* loop = Loop::find();
  if (loop == nullptr) {
    unlink();
  } else if (!released_) {
    move_before(loop->ready());
  }
}

void Coroutine::step() {
  unlink();
  enter(released_ ? Entry::destroy : Entry::resume);
}

void Coroutine::finish(std::coroutine_handle<> frame) noexcept {
  suspended(frame);
  done_ = true;
  if (join_ != nullptr) join_->finished(*this);
  if (error_ && !observed_ && !released_ && Loop::find() != nullptr) Loop::find()->unseen_failures().add(*this);
}

// A coroutine also counts as running while one that it awaits runs, since that one may use its locals.
bool Coroutine::is_running() const noexcept {
  const Loop* loop = Loop::find();
  for (const Coroutine* task = loop != nullptr ? loop->running() : nullptr; task != nullptr;
       task = task->join_ != nullptr ? task->join_->waiter_ : nullptr) {
    if (task == this) return true;
  }
  return false;
}

void Coroutine::release() noexcept {
  if (Join* join = std::exchange(join_, nullptr)) {
    join->lost_ = true;
    if (!join->settled_) join->settle(nullptr);
  }
  if (!done_ && is_running()) {
    released_ = true;
    Loop::find()->destroy_after_step(*this);
    return;
  }
  if (error_ && !observed_ && std::uncaught_exceptions() == 0 && Loop::find() != nullptr) Loop::find()->fail(error_);
  enter(Entry::destroy);
}

void Coroutine::enter(Entry entry) {
  if (frame_ == entry_points_) [[likely]] {
    const auto handle = std::coroutine_handle<>::from_address(frame_);
    entry == Entry::resume ? handle.resume() : handle.destroy();
    return;
  }
  // GCC 12 puts a field ahead of the frame's two entry points when a function without locals awaits in a
  // condition, so its handle calls garbage. The promise still knows where they are.
  using EntryPoint = void (*)(void*);
  static_cast<EntryPoint*>(entry_points_)[static_cast<int>(entry)](frame_);
}

void throw_awaited_twice() {
  throw Error(std::errc::operation_not_permitted, "await", "a task",
              "it has been awaited already; for a result that many can await, use a SharedTask");
}

void throw_cancelled() {
  throw Error(std::errc::operation_canceled, "await", "a task", "it was cancelled or moved from");
}

}  // namespace brood::detail
