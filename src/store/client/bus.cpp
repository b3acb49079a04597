#include <deque>

#include <brood/store/bus.hpp>

#include "base/scope_exit.hpp"
#include "core/mailbox.hpp"
#include "store/client/loop_backend.hpp"
#include "store/stored_value.hpp"

namespace brood {

using detail::Op;
using detail::Packet;

class Subscription::State {
 public:
  State(detail::Backend& backend, const std::string& topic)
      : ear_(backend, topic, [this](const Packet& news) { hear(news); }) {}

  static Task<Delivery> receive(std::shared_ptr<State> self) {
    self->change_waiters(1);
    const detail::ScopeExit leave([&] { self->change_waiters(-1); });
    while (self->unread_.empty()) co_await self->arrived_;
    auto next = std::move(self->unread_.front());
    self->unread_.pop_front();
    self->backlog_ -= cost_of(next);
    if (!next.bytes) co_return Delivery{.is_gap = true, .missed = next.missed};
    try {
      co_return Delivery{detail::from_stored(std::move(next.bytes))};
    } catch (const Error&) {  // Anyone may publish on Redis, and Node may send a cycle.
      co_return Delivery{.is_gap = true, .missed = 1};
    }
  }

  void set_referenced(bool referenced) {
    referenced_ = referenced;
    change_waiters(0);
  }

 private:
  /// Without bytes, a gap.
  struct Unread {
    std::optional<std::string> bytes;
    std::uint64_t missed;
  };

  static std::size_t cost_of(const Unread& unread) { return sizeof unread + (unread.bytes ? unread.bytes->size() : 0); }

  void hear(const Packet& news) {
    const bool is_kept = news.op == Op::message && backlog_ < detail::largest_backlog;
    const auto missed = news.op == Op::gap ? static_cast<std::uint64_t>(news.number) : 1;
    if (!is_kept && !unread_.empty() && !unread_.back().bytes) {
      auto& count = unread_.back().missed;
      count = count == 0 || missed == 0 ? 0 : count + missed;
      return;
    }
    backlog_ += cost_of(unread_.emplace_back(is_kept ? Unread{news.value, 0} : Unread{std::nullopt, missed}));
    arrived_.notify_all();
  }

  void change_waiters(int change) {
    waiters_ += change;
    keep_alive_.set(waiters_ > 0 && referenced_);
  }

  std::deque<Unread> unread_;
  std::size_t backlog_ = 0;
  Condition arrived_;
  int waiters_ = 0;
  bool referenced_ = true;
  detail::KeepAlive keep_alive_;
  detail::Backend::Ear ear_;
};

const std::shared_ptr<Subscription::State>& Subscription::state() const {
  if (!state_) throw Error(std::errc::operation_canceled, "use", "a subscription", "the handle is empty");
  return state_;
}

Task<Delivery> Subscription::receive() const { return State::receive(state()); }
void Subscription::unref() const { state()->set_referenced(false); }
void Subscription::ref() const { state()->set_referenced(true); }

Bus::Bus(const StoreOptions& options) : config_(detail::StoreConfig::of(options)) {}

Task<> Bus::publish_value(std::string_view topic, const Value& value) const {
  const auto publishing = detail::loop_backend(config_).perform(
      {.op = Op::publish, .key = std::string(topic), .value = detail::to_stored(value)});
  co_await publishing;
}

Task<Subscription> Bus::subscribe(std::string_view topic) const {
  auto& backend = detail::loop_backend(config_);
  const auto subscribing = backend.perform({.op = Op::subscribe, .key = std::string(topic)});
  Subscription subscription(std::make_shared<Subscription::State>(backend, std::string(topic)));
  co_await subscribing;
  co_return subscription;
}

}  // namespace brood
