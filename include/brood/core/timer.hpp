#pragma once

#include <chrono>
#include <memory>

#include <brood/core/callback.hpp>

namespace brood {

using Clock = std::chrono::steady_clock;
/// Timers count whole milliseconds, as Node's do, and round up.
using Duration = std::chrono::nanoseconds;

/// A pending time-out or interval. Destroying it cancels it, which is Node's `clearTimeout`.
class [[nodiscard]] Timer {
 public:
  struct State;

  Timer() = default;
  explicit Timer(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}
  Timer(Timer&&) noexcept = default;
  Timer& operator=(Timer&& other) noexcept;
  ~Timer() { cancel(); }

  void cancel() noexcept;
  /// Starts the wait again from now, even if the timer has fired.
  void refresh();
  /// An unreferenced timer does not keep the loop alive.
  void unref() noexcept;
  void ref() noexcept;
  /// Gives the timer to the loop, so that it needs no owner.
  void detach() &&;

 private:
  std::shared_ptr<State> state_;
};

Timer set_timeout(Callback<> callback, Duration delay);
Timer set_interval(Callback<> callback, Duration period);

Task<> sleep(Duration delay);
/// Finishes after this turn's I/O, where `set_immediate` calls back.
Task<> immediate();

}  // namespace brood
