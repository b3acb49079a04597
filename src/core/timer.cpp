#include <algorithm>

#include <brood/core/timer.hpp>

#include "core/loop.hpp"

namespace brood {

struct Timer::State : std::enable_shared_from_this<State> {
  using Handle = detail::UvHandle<uv_timer_t>;

  State(Callback<> on_time, Duration delay, bool repeating)
      : callback(std::move(on_time)),
        // As in Node, at least 1 ms: a timer that restarts itself at 0 would starve I/O.
        milliseconds(
            static_cast<uint64_t>(std::max<int64_t>(1, std::chrono::ceil<std::chrono::milliseconds>(delay).count()))),
        repeats(repeating) {
    start();
  }

  void start() const {
    // Moving the loop's clock on instead would let slow timers that restart themselves keep I/O out for ever.
    const auto lag = (uv_hrtime() / 1'000'000) - uv_now(handle.get()->loop);
    uv_timer_start(handle.get(), fire, lag + milliseconds, repeats ? milliseconds : 0);
    detail::Loop::current().check_before_sleep();
  }

  static void fire(uv_timer_t* timer) {
    auto& state = Handle::owner_of<State>(timer);
    detail::Loop::current().check_before_sleep();
    state.fired.notify_all();  // Even on a loop that has failed: its clean-ups still sleep.
    detail::Loop::current().dispatch([&state] {
      if (state.callback) state.shared_from_this()->callback();
    });
  }

  Handle handle{this, detail::Loop::current().uv(), uv_timer_init};
  Callback<> callback;
  Condition fired;
  uint64_t milliseconds;
  bool repeats;
};

namespace {

Task<> keep_until_spent(std::shared_ptr<Timer::State> timer) {
  while (uv_is_active(reinterpret_cast<uv_handle_t*>(timer->handle.get())) != 0) co_await timer->fired;
}

}  // namespace

Timer& Timer::operator=(Timer&& other) noexcept {
  const Timer replaced(std::exchange(state_, std::move(other.state_)));
  return *this;
}

void Timer::cancel() noexcept {
  if (const auto state = std::move(state_)) state->handle.close();
}

void Timer::refresh() {
  if (state_) state_->start();
}

void Timer::unref() noexcept {
  if (state_) state_->handle.set_referenced(false);
}

void Timer::ref() noexcept {
  if (state_) state_->handle.set_referenced(true);
}

void Timer::detach() && {
  if (state_) background(keep_until_spent(std::move(state_)));
}

Timer set_timeout(Callback<> callback, Duration delay) {
  return Timer(std::make_shared<Timer::State>(std::move(callback), delay, false));
}

Timer set_interval(Callback<> callback, Duration period) {
  return Timer(std::make_shared<Timer::State>(std::move(callback), period, true));
}

Task<> sleep(Duration delay) { return keep_until_spent(std::make_shared<Timer::State>(Callback<>(), delay, false)); }

Task<> immediate() {
  const auto reached = std::make_shared<Condition>();
  set_immediate([reached] { reached->notify_all(); });
  co_await *reached;
}

}  // namespace brood
