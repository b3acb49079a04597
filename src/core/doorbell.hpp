#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "core/loop.hpp"

namespace brood::detail {

/// Lets tasks wait for something that another thread makes true. Ringing costs one load unless a loop sleeps on it.
///
/// The ringer must make it true, and the waiter must test it, with sequentially consistent operations.
class Doorbell {
 public:
  void ring() noexcept {
    if (has_sleepers()) wake_sleepers();
  }
  [[nodiscard]] bool has_sleepers() const noexcept { return asked_.load(); }

  /// Waiting does not keep the loop alive.
  /// It always goes through the loop, even if `ready` is true already, so a busy peer cannot starve the loop.
  template <class Ready>
  Task<> until(Ready ready, bool is_worth_spinning = true) {
    Waiter<Ready> waiter(*this, ready);
    waiter.is_worth_spinning = is_worth_spinning;
    do {
      Loop::current().watch_memory(waiter);
      co_await waiter.woken;
    } while (!ready());
  }

 private:
  struct Sleeper {
    std::shared_ptr<Mailbox> mailbox;
    std::weak_ptr<Condition*> woken;
  };

  /// All that ties a wait to its loop is in here, so whatever owns the doorbell is free to change threads.
  template <class Ready>
  struct Waiter final : MemorySource {
    Waiter(Doorbell& doorbell, Ready& test) noexcept : bell(&doorbell), ready(&test) {}

    bool check() noexcept override {
      const bool news = (*ready)();
      if (news) woken.notify_all();
      return news;
    }
    void ask_for_bell() noexcept override {
      token = std::make_shared<Condition*>(&woken);
      bell->add_sleeper(token);
    }

    Doorbell* bell;
    Ready* ready;
    Condition woken;
    std::shared_ptr<Condition*> token;
  };

  void add_sleeper(const std::shared_ptr<Condition*>& woken);
  void wake_sleepers() noexcept;

  std::atomic<bool> asked_ = false;
  std::mutex mutex_;
  std::vector<Sleeper> sleepers_;
};

}  // namespace brood::detail
