#pragma once

#include <future>
#include <thread>

#include <brood/core/callback.hpp>

namespace brood {
namespace detail {

class Mailbox;

template <class T>
struct Awaited {
  using type = T;
};
template <class T>
struct Awaited<Task<T>> {
  using type = T;
};

/// What `F` comes to, whether it returns that or a `Task` of it.
template <class F, class... Args>
using AwaitedResult = typename Awaited<std::invoke_result_t<F&, Args...>>::type;

/// Calls `job(args...)`, and awaits it if it is a task.
template <class F, class... Args>
Task<AwaitedResult<F, Args...>> call_as_task(F job, Args... args) {
  if constexpr (is_task<std::invoke_result_t<F&, Args...>>) {
    co_return co_await job(std::move(args)...);
  } else {
    co_return job(std::move(args)...);
  }
}

template <class F, class T>
Task<> fulfil(F job, std::promise<T> promise) {
  try {
    if constexpr (std::is_void_v<T>) {
      co_await call_as_task(std::move(job));
      promise.set_value();
    } else {
      promise.set_value(co_await call_as_task(std::move(job)));
    }
  } catch (...) {
    promise.set_exception(std::current_exception());
  }
}

/// Calls `done` when it is destroyed, by when the future is ready: with a result, or as a broken promise.
template <class T, class Done>
struct Completion {
  Completion(std::future<T> result, Done callback) : future(std::move(result)), done(std::move(callback)) {}
  Completion(Completion&&) noexcept = default;
  ~Completion() {
    if (future.valid()) done(std::move(future));
  }

  std::future<T> future;
  Done done;
};

template <class F, class T, class Done>
struct Submission {
  Task<> operator()() { return fulfil(std::move(job), std::move(promise)); }

  // In this order, so that the promise is broken before the completion looks.
  Completion<T, Done> completion;
  std::promise<T> promise;
  F job;
};

}  // namespace detail

/// A way into a loop for other threads. Any thread may copy and use it. It does not keep the loop alive.
class LoopRef {
 public:
  /// This thread's loop.
  [[nodiscard]] static LoopRef current();

  /// Runs `job` on the loop, after all that this thread submitted before. It may return a value or a `Task`.
  /// If the loop ends first, the future throws `std::future_error`.
  template <class F>
  [[nodiscard]] std::future<detail::AwaitedResult<F>> submit(F job) const {
    std::promise<detail::AwaitedResult<F>> promise;
    auto future = promise.get_future();
    post([job = std::move(job), promise = std::move(promise)]() mutable {
      return detail::fulfil(std::move(job), std::move(promise));
    });
    return future;
  }

  /// Like `submit`, but calls `done` exactly once with the ready future: on the loop's thread, or on this one if
  /// the loop has ended. `done` must not throw.
  template <class F, class Done>
  void submit(F job, Done done) const {
    using T = detail::AwaitedResult<F>;
    std::promise<T> promise;
    detail::Completion<T, Done> completion(promise.get_future(), std::move(done));
    post(detail::Submission<F, T, Done>{std::move(completion), std::move(promise), std::move(job)});
  }

  /// Runs a callback on the loop, with no result. False if the loop has ended.
  bool post(Callback<> callback) const;

 protected:
  LoopRef() = default;

  std::shared_ptr<detail::Mailbox> mailbox_;
};

/// A loop on a thread of its own, for a program that has another main loop. Destroying it waits for the work
/// that was submitted. An error that nobody handles there ends the program, as on any `std::thread`.
class LoopThread : public LoopRef {
 public:
  LoopThread();
  LoopThread(const LoopThread&) = delete;
  LoopThread& operator=(const LoopThread&) = delete;
  ~LoopThread();

 private:
  std::thread thread_;
};

}  // namespace brood
