#pragma once

#include <brood/core/callback.hpp>
#include <brood/core/task.hpp>

namespace brood {
namespace detail {

void run_loop(const Function<Task<>()>& main);

template <class F, class T>
Task<> store_result(F& main, std::optional<T>& result) {
  result.emplace(co_await main());
}

}  // namespace detail

/// Makes this thread's loop, calls `main` on it, and returns when no referenced work is left, as Node does.
/// `main` may return nothing or a `Task`, whose result `run` returns.
///
/// An error that nobody handles cancels everything and is thrown from here. So is a `main` that still waits
/// when nothing is left that could wake it.
template <class F>
auto run(F main) {
  using Returned = std::invoke_result_t<F&>;
  if constexpr (std::is_void_v<Returned> || std::is_same_v<Returned, Task<>>) {
    detail::run_loop([&main] { return detail::call_owning(std::ref(main)); });
  } else {
    std::optional<typename Returned::value_type> result;
    detail::run_loop([&] { return detail::store_result(main, result); });
    return std::move(*result);
  }
}

/// Calls back as soon as the current callback returns, ahead of tasks that are ready.
void next_tick(Callback<> callback);

/// Calls back after this turn's I/O.
void set_immediate(Callback<> callback);

}  // namespace brood
