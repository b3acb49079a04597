#pragma once

#include <memory>

#include <brood/core/condition.hpp>
#include <brood/core/join.hpp>

namespace brood {

/// A task that any number of others on its loop can await, each getting a copy of its result or its error. It is
/// cancelled when no copy of it, and no awaiter, is left.
template <class T = void>
class SharedTask {
 public:
  SharedTask(Task<T> task) : state_(std::make_shared<State>()) { state_->running = follow(*state_, std::move(task)); }

  /// For the joins, which take a `Task`. Cancelling this one leaves the shared one running.
  Task<T> get() const { return result_of(state_); }
  [[nodiscard]] bool pending() const noexcept { return !state_->outcome; }

  auto awaited_by(detail::Coroutine& waiter) const { return Awaiter(get(), waiter); }

 private:
  struct State {
    std::optional<Settled<T>> outcome;
    Condition finished;
    Task<> running;
  };

  class Awaiter {
   public:
    Awaiter(Task<T> task, detail::Coroutine& waiter) : task_(std::move(task)), inner_(task_.awaited_by(waiter)) {}

    [[nodiscard]] bool await_ready() const noexcept { return inner_.await_ready(); }
    void await_suspend(std::coroutine_handle<> frame) noexcept { inner_.await_suspend(frame); }
    T await_resume() const { return inner_.await_resume(); }

   private:
    Task<T> task_;
    decltype(task_.awaited_by(std::declval<detail::Coroutine&>())) inner_;
  };

  static Task<> follow(State& state, Task<T> task) {
    state.outcome = co_await detail::settled(std::move(task));
    state.finished.notify_all();
  }

  static Task<T> result_of(std::shared_ptr<State> state) {
    while (!state->outcome) co_await state->finished;
    co_return static_cast<T>(state->outcome->get());
  }

  std::shared_ptr<State> state_;
};

}  // namespace brood
