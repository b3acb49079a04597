#include <array>
#include <cstring>
#include <mutex>

#include <brood/base/error.hpp>
#include <brood/core/signal.hpp>

#include "base/signal_block.hpp"
#include "core/loop.hpp"

namespace brood {
namespace {

/// libuv leaves a signal at its default when it stops watching, so the host's own action is kept here.
struct HostActions {
  struct Saved {
    struct sigaction action;
    int handlers;
  };
  std::mutex mutex;
  std::array<Saved, NSIG> saved{};
};

constinit HostActions host_actions;

}  // namespace

struct SignalHandler::State : std::enable_shared_from_this<State> {
  using Handle = detail::UvHandle<uv_signal_t>;

  State(int signal, Callback<int> on_delivery) : callback(std::move(on_delivery)), number(signal) {
    if (number <= 0 || number >= NSIG) throw Error(std::errc::invalid_argument, "handle", signal_name(number));
    const std::scoped_lock lock(host_actions.mutex);
    if (saved().handlers == 0) sigaction(number, nullptr, &saved().action);
    detail::check_uv(uv_signal_start(handle.get(), deliver, number), "handle", signal_name(number));
    ++saved().handlers;
    handle.set_referenced(false);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    const std::scoped_lock lock(host_actions.mutex);
    const detail::SignalBlock between_actions(number);
    handle.close();
    if (--saved().handlers == 0) sigaction(number, &saved().action, nullptr);
  }

  [[nodiscard]] HostActions::Saved& saved() const { return host_actions.saved[static_cast<std::size_t>(number)]; }

  static void deliver(uv_signal_t* signal, int number) {
    detail::Loop::current().dispatch([&] { Handle::owner_of<State>(signal).shared_from_this()->callback(number); });
  }

  Handle handle{this, detail::Loop::current().uv(), uv_signal_init};
  Callback<int> callback;
  int number;
};

void SignalHandler::ref() noexcept {
  if (state_) state_->handle.set_referenced(true);
}

void SignalHandler::unref() noexcept {
  if (state_) state_->handle.set_referenced(false);
}

SignalHandler on_signal(int number, Callback<int> callback) {
  return SignalHandler(std::make_shared<SignalHandler::State>(number, std::move(callback)));
}

Task<int> next_signal(int number) {
  Condition delivered;
  auto handler = on_signal(number, [&] { delivered.notify_all(); });
  handler.ref();
  co_await delivered;
  co_return number;
}

std::string signal_name(int number) {
  const char* name = sigabbrev_np(number);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(number);
}

}  // namespace brood
