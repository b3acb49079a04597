#pragma once

// What may be handed to another thread. That thread can outlive the caller's frame, as when the caller is
// cancelled, so it must own all that it uses.

#include <array>
#include <functional>
#include <iterator>
#include <span>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include <brood/base/borrowed.hpp>
#include <brood/io/stream.hpp>

namespace brood::detail {

template <class T>
constexpr bool holds_view();

/// A view, or a standard wrapper or container of one. A struct's members cannot be seen, unless `BROOD_FIELDS` lists
/// them.
template <class T>
inline constexpr bool is_view = holds_view<std::remove_cv_t<T>>();

template <class T>
inline constexpr bool wraps_view = false;
template <class T>
inline constexpr bool wraps_view<std::reference_wrapper<T>> = true;
template <class T>
inline constexpr bool wraps_view<Borrowed<T>> = true;
template <>
inline constexpr bool wraps_view<OptionalText> = true;
template <class T>
inline constexpr bool wraps_view<std::initializer_list<T>> = true;
template <class T>
inline constexpr bool wraps_view<std::optional<T>> = is_view<T>;
template <class T, std::size_t size>
inline constexpr bool wraps_view<std::array<T, size>> = is_view<T>;
template <class Container>
  requires std::same_as<typename Container::allocator_type::value_type, typename Container::value_type> &&
               (!std::same_as<Container, typename Container::value_type>)
inline constexpr bool wraps_view<Container> = is_view<typename Container::value_type>;
template <class... T>
inline constexpr bool wraps_view<std::variant<T...>> = (is_view<T> || ...);
template <class... T>
inline constexpr bool wraps_view<std::tuple<T...>> = ((std::is_reference_v<T> || is_view<T>) || ...);
template <class First, class Second>
inline constexpr bool wraps_view<std::pair<First, Second>> = wraps_view<std::tuple<First, Second>>;

/// It looks inside no struct and no container, so that a type may hold others of its own kind.
template <class T>
inline constexpr bool is_plain_view =
    std::is_base_of_v<std::string_view, T> || std::is_pointer_v<T> || std::ranges::enable_borrowed_range<T>;
template <class T>
inline constexpr bool is_plain_view<std::optional<T>> = is_plain_view<T>;
template <class T>
inline constexpr bool is_plain_view<std::vector<T>> = is_plain_view<T>;

template <class T>
inline constexpr bool has_view_field = false;
template <class... T>
inline constexpr bool has_view_field<std::tuple<T&...>> = (is_plain_view<T> || ...);

template <class T>
constexpr bool holds_view() {
  if constexpr (std::is_pointer_v<T>) {
    return !std::is_function_v<std::remove_pointer_t<T>>;
  } else if constexpr (std::is_base_of_v<std::string_view, T> || std::ranges::enable_borrowed_range<T> ||
                       std::ranges::enable_view<T> || std::input_iterator<T> || wraps_view<T>) {
    return true;
  } else if constexpr (requires(T& fields) { fields.brood_fields(); }) {
    return has_view_field<decltype(std::declval<T&>().brood_fields())>;
  } else {
    return false;
  }
}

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
