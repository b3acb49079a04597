#include "core/doorbell.hpp"

#include "core/mailbox.hpp"

namespace brood::detail {

void Doorbell::add_sleeper(const std::shared_ptr<Condition*>& woken) {
  const std::scoped_lock lock(mutex_);
  // Waits that were cancelled are swept only when the list would grow, which keeps adding constant-time.
  if (sleepers_.size() == sleepers_.capacity())
    std::erase_if(sleepers_, [](const Sleeper& sleeper) { return sleeper.woken.expired(); });
  sleepers_.push_back({Loop::current().mailbox(), woken});
  asked_.store(true);
}

void Doorbell::wake_sleepers() noexcept {
  std::unique_lock lock(mutex_);
  asked_.store(false);
  const auto sleepers = std::exchange(sleepers_, {});
  lock.unlock();
  for (const auto& sleeper : sleepers) {
    if (sleeper.woken.expired()) continue;
    sleeper.mailbox->post([weak = sleeper.woken] {
      if (const auto woken = weak.lock()) (*woken)->notify_all();
    });
  }
}

}  // namespace brood::detail
