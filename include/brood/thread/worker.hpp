#pragma once

#include <stop_token>

#include <brood/base/borrowed.hpp>
#include <brood/base/env.hpp>
#include <brood/core/event.hpp>
#include <brood/core/loop_thread.hpp>
#include <brood/thread/ownership.hpp>
#include <brood/thread/port.hpp>

namespace brood {

struct WorkerOptions {
  /// The worker's private environment. By default, a copy of this thread's.
  Borrowed<Env> env{};
  /// Node's `SHARE_ENV`: the two threads see each other's `set_env`, and so do the children that they launch.
  bool share_env = false;
};

/// False in a worker and in a pool's thread.
[[nodiscard]] bool is_main_thread() noexcept;
/// 0 on the main thread.
[[nodiscard]] int thread_id() noexcept;
/// Triggered when this worker is terminated. Code that computes without waiting must check it.
[[nodiscard]] std::stop_token worker_stop_token() noexcept;

namespace detail {

/// What `Worker` does, for messages of any type.
class AnyWorker {
 public:
  struct Events {
    Event<> online;
    Event<std::exception_ptr> error;
    Event<int> exit;
  };
  /// The part that knows the messages' type.
  struct Messages {
    virtual ~Messages() = default;
    virtual Events& events() = 0;
    /// Emits those that have arrived, and says whether anyone listens.
    virtual bool emit_arrived() = 0;
    virtual void stop_listening() = 0;
  };
  class State;

  AnyWorker(AnyWorker&&) noexcept = default;
  AnyWorker& operator=(AnyWorker&& other) noexcept;
  ~AnyWorker();

  [[nodiscard]] int thread_id() const;

  /// The exit code, or the worker's own exception. Cancelling the wait leaves the worker running.
  Task<int> wait() const;
  /// Cancels the worker's tasks and gives its exit code, which is then 1. C++ code cannot be interrupted: it
  /// stops only where it next waits, or checks `worker_stop_token()`.
  Task<int> terminate() const;

  /// An unreferenced worker does not keep this loop alive, and is terminated when the loop ends.
  void unref() const;
  void ref() const;

 protected:
  AnyWorker() = default;

  void start(const WorkerOptions& options, std::shared_ptr<Messages> messages, AnyPort ours, AnyPort theirs,
             Function<Task<int>()> body);
  /// Throws the worker's exception, if it has ended with one.
  static void rethrow_failure_of(State& state);
  [[nodiscard]] Messages& messages() const;
  static void announce_online(State& state);
  [[nodiscard]] const std::shared_ptr<State>& state() const;

 private:
  std::shared_ptr<State> state_;
};

template <class F, class... Args>
Task<int> exit_code_of(F body, Args... args) {
  if constexpr (std::is_same_v<AwaitedResult<F, Args...>, int>) {
    co_return co_await call_as_task(std::move(body), std::move(args)...);
  } else {
    co_await call_as_task(std::move(body), std::move(args)...);
    co_return 0;
  }
}

}  // namespace detail

/// A thread with a loop of its own, which is sent `To` and sends back `From`.
///
///     Worker<int> squarer([](Port<int> parent) -> Task<> {
///       while (auto n = co_await parent.receive()) parent.post(*n * *n);
///     });
///
/// Further arguments, Node's `workerData`, are moved to the body. It may return an exit code. The worker ends when
/// its loop has no work left. Destroying the handle terminates it and joins it, without blocking this loop.
///
/// An exception that ends the worker goes to the `error` listeners, and is thrown by `receive`, `post` and `wait`.
/// If none of them gets it, it ends this thread's `run`.
template <class To, class From = To>
class Worker : public detail::AnyWorker {
 public:
  /// In order: `online`, any `message`s, perhaps `error`, and `exit`.
  struct Events : AnyWorker::Events {
    /// While this has listeners they get the messages. They see each as const; `receive` gives it away.
    Event<From> message;
  };

  Worker() = default;

  template <class F, class... Args>
    requires(!std::is_same_v<F, WorkerOptions> && !std::is_same_v<F, Worker>)
  explicit Worker(F body, Args... args) : Worker(WorkerOptions(), std::move(body), std::move(args)...) {}

  template <class F, class... Args>
  Worker(const WorkerOptions& options, F body, Args... args) {
    detail::require_ownership<F, Args...>();
    (detail::untie_from_loop(args), ...);
    MessageChannel<To, From> channel;
    const detail::AnyPort ours = channel.port1;
    const detail::AnyPort theirs = channel.port2;
    const auto typed = std::make_shared<Typed>(std::move(channel.port1));
    start(options, typed, ours, theirs, [body, port = std::move(channel.port2), ... args = std::move(args)]() mutable {
      return detail::exit_code_of(body, std::move(port), std::move(args)...);
    });
    typed->listen_on_demand(state());
  }

  /// As for `Port`.
  bool post(To message) const {
    try {
      return typed().port.post(std::move(message));
    } catch (...) {
      rethrow_failure_of(*state());
      throw;
    }
  }
  Task<> drained() const { return typed().port.drained(); }

  /// The next message; nothing once the worker has ended well, or has closed its port.
  Task<std::optional<From>> receive() const {
    if (typed().port.has_turn()) {
      if (auto message = typed().port.try_receive()) co_return message;
    }
    const auto worker = state();
    auto message = co_await typed().port.receive();
    if (!message) rethrow_failure_of(*worker);
    co_return message;
  }

  [[nodiscard]] Events& events() const { return typed().all; }

 private:
  struct Typed final : Messages {
    explicit Typed(Port<From, To> ours) noexcept : port(std::move(ours)) {}

    AnyWorker::Events& events() override { return all; }

    bool emit_arrived() override {
      while (emit_one()) {
      }
      return all.message.has_listeners();
    }
    void stop_listening() override { all.message.clear(); }

    bool emit_one() {
      if (!all.message.has_listeners()) return false;
      const auto message = port.try_receive();
      return message && all.message.emit(*message);
    }

    void listen_on_demand(std::weak_ptr<State> owner) {
      all.message.on_demand([this, worker = std::move(owner)](bool listening) {
        listening ? pump.add(emit_as_they_come(worker)) : pump.cancel();
      });
    }

    Task<> emit_as_they_come(std::weak_ptr<State> owner) {
      constexpr int most_per_turn = 1000;
      for (bool listening = true; listening;) {
        const bool open = co_await port.arrival();
        if (!open) break;
        const auto worker = owner.lock();  // A listener may destroy the handle.
        announce_online(*worker);
        for (int count = 0; count < most_per_turn && emit_one();) ++count;
        listening = all.message.has_listeners();
      }
    }

    Port<From, To> port;
    Events all;
    TaskGroup pump;
  };

  [[nodiscard]] Typed& typed() const { return static_cast<Typed&>(messages()); }
};

}  // namespace brood
