#include <brood/core/condition.hpp>
#include <brood/core/limit.hpp>
#include <brood/core/semaphore.hpp>

namespace brood {

struct Semaphore::State {
  /// A permit is handed straight to the first of these, so that a newcomer cannot take it.
  struct Waiter : detail::Link {
    std::optional<Permit> permit;
    Condition granted;
  };

  std::size_t available = 0;
  detail::Link waiters;
};

Semaphore::Permit::~Permit() {
  if (!state_) return;
  if (state_->waiters.alone()) {
    ++state_->available;
    return;
  }
  auto& first = static_cast<State::Waiter&>(state_->waiters.next());
  first.unlink();
  first.permit = Permit(std::move(state_));
  first.granted.notify_all();
}

Semaphore::Semaphore(std::size_t permits) : state_(std::make_shared<State>()) {
  if (permits == 0) detail::throw_zero_limit();
  state_->available = permits;
}

Task<Semaphore::Permit> Semaphore::acquire() const {
  if (auto permit = try_acquire()) co_return std::move(*permit);
  const auto state = state_;
  State::Waiter own;
  own.move_before(state->waiters);
  co_await own.granted;
  co_return std::move(*own.permit);
}

std::optional<Semaphore::Permit> Semaphore::try_acquire() const {
  if (state_->available == 0) return std::nullopt;
  --state_->available;
  return Permit(state_);
}

std::size_t Semaphore::available() const noexcept { return state_->available; }

}  // namespace brood
