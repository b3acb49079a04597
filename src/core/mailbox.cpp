#include "core/mailbox.hpp"

#include <sys/eventfd.h>

#include <brood/base/error.hpp>

#include "core/loop.hpp"

namespace brood::detail {

namespace {

Fd make_bell() {
  Fd bell(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!bell) throw last_error("create", "a loop");
  return bell;
}

}  // namespace

Mailbox::Mailbox(uv_loop_t* loop)
    : bell_(std::make_shared<Fd>(make_bell())), watcher_(this, loop, uv_poll_init, bell_->get()) {
  uv_poll_start(watcher_.get(), UV_READABLE,
                [](uv_poll_t* poll, int, int) { UvHandle<uv_poll_t>::owner_of<Mailbox>(poll).deliver(); });
  watcher_.set_referenced(false);
}

bool Mailbox::post(Callback<> callback) {
  std::unique_lock lock(mutex_);
  if (!bell_) return false;
  pending_.push_back(std::move(callback));
  const auto bell = pending_.size() == 1 ? bell_ : nullptr;
  lock.unlock();
  if (bell) eventfd_write(bell->get(), 1);
  return true;
}

void Mailbox::deliver() {
  eventfd_t rings = 0;
  eventfd_read(bell_->get(), &rings);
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
  eventfd_write(bell_->get(), 1);
}

void Mailbox::hold() noexcept {
  if (holds_++ == 0) watcher_.set_referenced(true);
}

void Mailbox::release() noexcept {
  if (--holds_ == 0) watcher_.set_referenced(false);
}

void Mailbox::close() noexcept {
  std::vector<Callback<>> undelivered;  // Destroyed outside the lock: a destructor may post.
  const std::scoped_lock lock(mutex_);
  watcher_.close();
  bell_.reset();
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
