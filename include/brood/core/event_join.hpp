#pragma once

// Joins over events. Each listens from the moment it is called, and cancelling it removes its listeners.

#include <variant>

#include <brood/base/error.hpp>
#include <brood/core/event.hpp>
#include <brood/core/join.hpp>

namespace brood {

/// Once every event has fired: the first firing of each, as a tuple.
template <class... Events>
auto when_all(Events&... events) {
  return all(events.next()...);
}

/// The first firing of any of the events. The variant's index says which.
template <class... Events>
Task<std::variant<typename Events::Firing...>> when_any(Events&... events) {
  std::optional<std::variant<typename Events::Firing...>> first;
  Condition fired;
  const auto listen = [&]<std::size_t... index>(std::index_sequence<index...>) {
    return std::tuple(events.subscribe([&](const auto&... args) {
      if (!first) first.emplace(std::in_place_index<index>, args...);
      fired.notify_all();
    })...);
  };
  const auto subscriptions = listen(std::index_sequence_for<Events...>());
  co_await fired;
  co_return std::move(*first);
}

/// Calls `listener` with the latest firing of each event, once all have fired and again on each later firing,
/// for as long as the result is kept.
template <class F, class... Events>
[[nodiscard]] std::tuple<typename Events::Subscription...> on_all(F listener, Events&... events) {
  struct Shared {
    Callback<typename Events::Firing...> callback;
    std::tuple<std::optional<typename Events::Firing>...> latest{};
  };
  const auto shared = std::make_shared<Shared>(Shared{std::move(listener)});
  const auto listen = [&]<std::size_t... index>(std::index_sequence<index...>) {
    return std::tuple(events.subscribe([shared](const auto&... args) {
      std::get<index>(shared->latest).emplace(args...);
      // A copy, since the listener may make the events fire again.
      std::apply(
          [&](auto... latest) {
            if ((latest && ...)) shared->callback(*latest...);
          },
          shared->latest);
    })...);
  };
  return listen(std::index_sequence_for<Events...>());
}

/// The next `count` firings, in the order they came.
template <class... Args>
Task<std::vector<typename Event<Args...>::Firing>> after(std::size_t count, Event<Args...>& event) {
  std::vector<typename Event<Args...>::Firing> firings;
  Condition complete;
  const auto subscription = event.subscribe([&](const Args&... args) {
    if (firings.size() < count) firings.emplace_back(args...);
    if (firings.size() == count) complete.notify_all();
  });
  if (count > 0) co_await complete;
  co_return firings;
}

/// For an event that fires with a position and a result: the results for positions 0 to `count - 1`, in that
/// order, whatever order they came in.
template <class T>
Task<std::vector<T>> gather(std::size_t count, Event<std::size_t, T>& event) {
  std::vector<std::optional<T>> slots(count);
  auto missing = count;
  Condition complete;
  const auto subscription = event.subscribe([&](std::size_t position, const T& result) {
    if (!slots.at(position) && --missing == 0) complete.notify_all();
    slots[position] = result;
  });
  if (count > 0) co_await complete;
  std::vector<T> results;
  results.reserve(count);
  for (auto& slot : slots) results.push_back(std::move(*slot));
  co_return results;
}

/// The one failure path for any join: the task's result, unless `failure` fires first, which cancels the task
/// and is thrown.
template <class T, std::derived_from<std::exception> Failure>
Task<T> or_fail(Task<T> task, Event<Failure>& failure) {
  const auto throw_next = [](Event<Failure>& event) -> Task<T> {
    const auto error = co_await event.next();  // GCC 12 miscompiles `throw co_await`.
    throw Failure(error);
  };
  return race(std::move(task), throw_next(failure));
}

}  // namespace brood
