#include "core/mailbox.hpp"

#include "core/loop.hpp"

namespace brood::detail {

struct Mailbox::Owner {
  using Bell = UvHandle<uv_async_t>;

  Owner() {
    bell.set_referenced(false);
    mailbox->bell_ = &bell;
  }
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;

  ~Owner() {
    std::vector<Callback<>> undelivered;  // Destroyed outside the lock: a destructor may post.
    const std::scoped_lock lock(mailbox->mutex_);
    mailbox->bell_ = nullptr;
    undelivered.swap(mailbox->pending_);
  }

  std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>();
  Bell bell{mailbox.get(), Loop::current().uv(), uv_async_init,
            [](uv_async_t* async) { Bell::owner_of<Mailbox>(async).deliver(); }};
};

const std::shared_ptr<Mailbox>& Mailbox::current() { return Loop::current().local<Owner>().mailbox; }

bool Mailbox::post(Callback<> callback) {
  const std::scoped_lock lock(mutex_);
  if (bell_ == nullptr) return false;
  pending_.push_back(std::move(callback));
  if (pending_.size() == 1) uv_async_send(bell_->get());
  return true;
}

void Mailbox::deliver() {
  std::vector<Callback<>> batch;
  {
    const std::scoped_lock lock(mutex_);
    batch.swap(pending_);
  }
  for (auto& callback : batch) Loop::current().dispatch([&] { std::exchange(callback, {})(); });
}

void Mailbox::hold() noexcept {
  if (holds_++ == 0 && bell_ != nullptr) bell_->set_referenced(true);
}

void Mailbox::release() noexcept {
  if (--holds_ == 0 && bell_ != nullptr) bell_->set_referenced(false);
}

}  // namespace brood::detail
