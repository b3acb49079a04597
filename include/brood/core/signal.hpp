#pragma once

#include <csignal>
#include <memory>
#include <string>

#include <brood/core/callback.hpp>

namespace brood {

/// Handles a signal for as long as it lives. When a signal's last handler goes, whatever the process had
/// installed before is put back. As in Node, it does not keep the loop alive unless `ref` is called.
class [[nodiscard]] SignalHandler {
 public:
  struct State;

  SignalHandler() = default;
  explicit SignalHandler(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}
  SignalHandler(SignalHandler&&) noexcept = default;
  SignalHandler& operator=(SignalHandler&&) noexcept = default;

  void ref() noexcept;
  void unref() noexcept;

 private:
  std::shared_ptr<State> state_;
};

/// Calls back on this thread's loop, with the signal's number.
SignalHandler on_signal(int number, Callback<int> callback);

/// Waits for a signal, keeping the loop alive, and returns its number. Cancelling it removes the handler.
Task<int> next_signal(int number);

/// "SIGTERM" for 15.
[[nodiscard]] std::string signal_name(int number);

}  // namespace brood
