#pragma once

#include <memory>

#include <brood/base/function.hpp>
#include <brood/core/task.hpp>

namespace brood::detail {

/// Runs `work` on libuv's thread pool. Work that has begun outlives a cancellation, so it must own all it uses.
Task<> run_blocking(Function<void()> work);

/// `run_blocking` for work that has a result.
template <class F, class T = std::invoke_result_t<F&>>
Task<T> call_blocking(F work) {
  const auto result = std::make_shared<std::optional<T>>();
  auto call = run_blocking([result, work = std::move(work)]() mutable { result->emplace(work()); });
  co_await call;
  co_return std::move(**result);
}

}  // namespace brood::detail
