#pragma once

#include <functional>
#include <iterator>

#include <brood/core/gcc12.hpp>
#include <brood/core/join.hpp>

namespace brood {
namespace detail {

[[noreturn]] void throw_zero_limit();

/// Takes the next item whenever its last one is done. All lanes share `next`.
template <class Iterator, class Sentinel, class F>
Task<> run_lane(Iterator& next, Sentinel end, F& action, bool& failed) {
  try {
    while (!failed && next != end) {
      // A copy of the iterator, because the item may live inside it and the other lanes move on.
      const auto here = next;
      ++next;
      decltype(auto) item = *here;
      (void)co_await action(item);
    }
  } catch (...) {
    failed = true;
    throw;
  }
}

/// `Items` is a reference for a range that the caller keeps, and a value for a temporary one.
template <class Items, class F>
Task<> each_limit(Items items, std::size_t limit, F action) {
  if (limit == 0) throw_zero_limit();
  auto next = std::begin(items);
  bool failed = false;
  std::vector<Task<>> lanes;
  while (lanes.size() < limit && !failed && next != std::end(items))
    lanes.push_back(run_lane(next, std::end(items), action, failed));
  co_await all(std::move(lanes));
}

template <class Result, class Items, class F>
Task<std::vector<Result>> map_limit(Items items, std::size_t limit, F action) {
  std::vector<std::optional<Result>> slots;
  auto store = [&](auto& item) -> Task<> {
    const auto index = slots.size();
    slots.emplace_back();
    auto result = co_await action(item);
    slots[index].emplace(std::move(result));
  };
  co_await detail::each_limit<Items&>(items, limit, store);
  std::vector<Result> results;
  results.reserve(slots.size());
  for (auto& slot : slots) results.push_back(std::move(*slot));
  co_return results;
}

}  // namespace detail

/// Awaits `action(item)` for each item, in order, with at most `limit` under way at once. The first failure
/// cancels those, starts no more, and is thrown. A range that is not a temporary must outlive the task.
template <class Items, class F>
Task<> each_limit(Items&& items, std::size_t limit, F&& action) {
  detail::refuse_what_gcc12_miscompiles<Items, F>();
  return detail::each_limit<Items>(std::forward<Items>(items), limit, std::forward<F>(action));
}

/// Like `each_limit`, and gives the results in the order of the items, if the action has any.
template <class Items, class F>
auto map_limit(Items&& items, std::size_t limit, F&& action) {
  detail::refuse_what_gcc12_miscompiles<Items, F>();
  using Result = typename std::invoke_result_t<F&, std::iter_reference_t<decltype(std::begin(items))>&>::value_type;
  if constexpr (std::is_void_v<Result>) {
    return detail::each_limit<Items>(std::forward<Items>(items), limit, std::forward<F>(action));
  } else {
    return detail::map_limit<Result, Items>(std::forward<Items>(items), limit, std::forward<F>(action));
  }
}

}  // namespace brood
