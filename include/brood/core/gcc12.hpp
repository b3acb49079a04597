#pragma once

#include <type_traits>

namespace brood::detail {

/// For the arguments, as deduced from `T&&`, of a call that is usually written inside `co_await`. GCC 12 destroys
/// an aggregate or a lambda that is written there twice, with no warning.
template <class... T>
constexpr void refuse_what_gcc12_miscompiles() {
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
  // A lambda with captures is the usual class that cannot be assigned.
  constexpr bool risky = ((std::is_class_v<T> && !std::is_trivially_destructible_v<T> &&
                           (std::is_aggregate_v<T> || !std::is_move_assignable_v<T>)) ||
                          ...);
  static_assert(
      !risky,
      "brood: GCC 12 frees a struct or a lambda that owns memory twice if it is written inside co_await. Name it "
      "first and pass the name. To avoid the copy, move a struct into a std::unique_ptr, and a handler into an "
      "http::Handler.");
#endif
}

}  // namespace brood::detail
