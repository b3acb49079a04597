#pragma once

#include <tuple>
#include <variant>
#include <vector>

#include <brood/core/task.hpp>
#include <brood/core/timer.hpp>

namespace brood {
namespace detail {

template <class T>
using ValueOf = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

template <class T>
ValueOf<T> take_result(Task<T>& task) {
  if constexpr (std::is_void_v<T>) {
    task.promise().take();
    return {};
  } else {
    return task.promise().take();
  }
}

template <class T>
using VectorOf = std::conditional_t<std::is_void_v<T>, void, std::vector<ValueOf<T>>>;

[[noreturn]] void throw_timed_out(Duration limit);
[[noreturn]] void throw_empty_race();

template <class T>
Task<ValueOf<T>> value_of(Task<T> task) {
  const auto owned = std::move(task);
  if constexpr (std::is_void_v<T>) {
    co_await owned;
    co_return std::monostate();
  } else {
    co_return co_await owned;
  }
}

template <class Variant, std::size_t index, class T>
Task<Variant> as_alternative(Task<T> task) {
  co_return Variant(std::in_place_index<index>, co_await value_of(std::move(task)));
}

}  // namespace detail

/// A task's result, or else its error.
template <class T = void>
struct Settled {
  [[nodiscard]] bool ok() const noexcept { return !error; }
  /// Throws the error, if it has one.
  const detail::ValueOf<T>& get() const {
    if (error) std::rethrow_exception(error);
    return *value;
  }

  std::optional<detail::ValueOf<T>> value;
  std::exception_ptr error;
};

namespace detail {

template <class T>
Task<Settled<T>> settled(Task<T> task) {
  Settled<T> outcome;
  try {
    outcome.value.emplace(co_await value_of(std::move(task)));
  } catch (...) {
    outcome.error = std::current_exception();
  }
  co_return outcome;
}

}  // namespace detail

// Each join owns its tasks, and holds them in a local so that the losers are cancelled before it returns.

/// Every result, as a tuple; a `Task<>` gives `std::monostate`. The first failure cancels the rest and is thrown.
template <class... T>
Task<std::tuple<detail::ValueOf<T>...>> all(Task<T>... tasks) {
  detail::Join join(sizeof...(T));
  std::tuple<Task<T>...> owned(std::move(tasks)...);
  std::apply([&](auto&... task) { (join.watch(task.promise()), ...); }, owned);
  co_await join;
  co_return std::apply([](auto&... task) { return std::make_tuple(detail::take_result(task)...); }, owned);
}

/// Every result, in the order of the tasks.
template <class T>
Task<detail::VectorOf<T>> all(std::vector<Task<T>> tasks) {
  detail::Join join(tasks.size());
  auto owned = std::move(tasks);
  for (auto& task : owned) join.watch(task.promise());
  co_await join;
  if constexpr (!std::is_void_v<T>) {
    std::vector<T> results;
    results.reserve(owned.size());
    for (auto& task : owned) results.push_back(task.promise().take());
    co_return results;
  }
}

/// The result or error of whichever task finishes first. The others are cancelled, and the result of one that
/// had also finished is dropped.
template <class T>
Task<T> race(std::vector<Task<T>> tasks) {
  if (tasks.empty()) detail::throw_empty_race();
  detail::Join join(1);
  auto owned = std::move(tasks);
  for (auto& task : owned) join.watch(task.promise());
  co_await join;
  co_return static_cast<detail::Result<T>*>(join.decisive())->take();
}

template <class T, std::same_as<Task<T>>... Others>
Task<T> race(Task<T> first, Others... others) {
  std::vector<Task<T>> tasks;
  tasks.reserve(1 + sizeof...(others));
  tasks.push_back(std::move(first));
  (tasks.push_back(std::move(others)), ...);
  return race(std::move(tasks));
}

/// The same for tasks of different types. The variant's `index()` says which has won.
template <class First, class... Others>
  requires(!(std::same_as<First, Others> && ...))
Task<std::variant<detail::ValueOf<First>, detail::ValueOf<Others>...>> race(Task<First> first, Task<Others>... others) {
  using Winner = std::variant<detail::ValueOf<First>, detail::ValueOf<Others>...>;
  return [&]<std::size_t... index>(std::index_sequence<index...>) {
    return race(detail::as_alternative<Winner, 0>(std::move(first)),
                detail::as_alternative<Winner, index + 1>(std::move(others))...);
  }(std::index_sequence_for<Others...>());
}

/// How each task ended, as a tuple. No failure cancels the rest.
template <class... T>
Task<std::tuple<Settled<T>...>> all_settled(Task<T>... tasks) {
  return all(detail::settled(std::move(tasks))...);
}

template <class T>
Task<std::vector<Settled<T>>> all_settled(std::vector<Task<T>> tasks) {
  std::vector<Task<Settled<T>>> settling;
  settling.reserve(tasks.size());
  for (auto& task : tasks) settling.push_back(detail::settled(std::move(task)));
  return all(std::move(settling));
}

/// The task's result, or nothing if it has not finished within `limit`, in which case it is cancelled.
template <class T>
Task<std::optional<detail::ValueOf<T>>> within(Task<T> task, Duration limit) {
  detail::Join join(1);
  auto owned = std::move(task);
  const auto clock = owned.pending() ? sleep(limit) : Task<>();
  join.watch(owned.promise());
  if (clock.pending()) join.watch(clock.promise());
  co_await join;
  if (owned.pending()) co_return std::nullopt;
  co_return detail::take_result(owned);
}

/// Like `within`, but running out of time is an `Error` with the code `timed_out`.
template <class T>
Task<T> timeout(Task<T> task, Duration limit) {
  auto result = co_await within(std::move(task), limit);
  if (!result) detail::throw_timed_out(limit);
  if constexpr (!std::is_void_v<T>) co_return std::move(*result);
}

}  // namespace brood
