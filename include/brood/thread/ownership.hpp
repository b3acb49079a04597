#pragma once

// What may be handed to another thread. That thread can outlive the caller's frame, as when the caller is
// cancelled, so it must own all that it uses.

#include <functional>
#include <iterator>
#include <span>
#include <string_view>
#include <type_traits>

#include <brood/io/stream.hpp>

namespace brood::detail {

template <class T>
inline constexpr bool is_view =
    (std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>) || std::ranges::enable_borrowed_range<T> ||
    std::ranges::enable_view<T> || (std::input_iterator<T> && !std::is_pointer_v<T>);
template <class T>
inline constexpr bool is_view<std::reference_wrapper<T>> = true;

/// A stream that has waited is tied to its loop. Inside another type, send `release()`'s descriptor instead.
template <class T>
void untie_from_loop(T& sent) {
  if constexpr (std::is_same_v<T, Stream>) sent = Stream(std::move(sent).release());
}

template <class F, class... Args>
constexpr void require_ownership() {
  static_assert(std::is_empty_v<F> || std::is_function_v<std::remove_pointer_t<F>>,
                "brood: code for another thread must capture nothing. Write [](int a, std::string b) {...}, and pass "
                "a and b after it as arguments.");
  static_assert(!(is_view<Args> || ...),
                "brood: an argument for another thread must own its data. Instead of a pointer, a view, a span, an "
                "iterator or std::ref, pass a std::string, a std::vector or a std::shared_ptr.");
}

}  // namespace brood::detail
