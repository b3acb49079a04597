#include "core/mailbox.hpp"

#include "core/loop.hpp"

namespace brood::detail {

Mailbox::Mailbox(uv_loop_t* loop)
    : bell_(this, loop, uv_async_init,
            [](uv_async_t* async) { UvHandle<uv_async_t>::owner_of<Mailbox>(async).deliver(); }) {
  bell_.set_referenced(false);
}

bool Mailbox::post(Callback<> callback) {
  const std::scoped_lock lock(mutex_);
  if (!bell_.is_open()) return false;
  pending_.push_back(std::move(callback));
  if (pending_.size() == 1) uv_async_send(bell_.get());
  return true;
}

void Mailbox::deliver() {
  auto& loop = Loop::current();
  std::unique_lock lock(mutex_);
  auto batch = std::exchange(pending_, {});
  lock.unlock();
  auto next = batch.begin();
  for (; next != batch.end() && !loop.is_stopping(); ++next) loop.dispatch([&] { std::exchange(*next, {})(); });
  if (next == batch.end()) return;
  // A loop that has failed still runs its clean-ups, and they may be waiting for one of these.
  lock.lock();
  pending_.insert(pending_.begin(), std::make_move_iterator(next), std::make_move_iterator(batch.end()));
  uv_async_send(bell_.get());
}

void Mailbox::hold() noexcept {
  if (holds_++ == 0) bell_.set_referenced(true);
}

void Mailbox::release() noexcept {
  if (--holds_ == 0) bell_.set_referenced(false);
}

void Mailbox::close() noexcept {
  std::vector<Callback<>> undelivered;  // Destroyed outside the lock: a destructor may post.
  const std::scoped_lock lock(mutex_);
  bell_.close();
  undelivered.swap(pending_);
}

void KeepAlive::set(bool wanted) {
  if (wanted == (held_ != nullptr)) return;
  if (wanted) {
    held_ = Loop::current().mailbox().get();
    held_->hold();
  } else {
    std::exchange(held_, nullptr)->release();
  }
}

}  // namespace brood::detail
