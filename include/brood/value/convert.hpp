#pragma once

// Conversions between `Value` and C++ types. Specialize `Convert`, or list a struct's fields:
//
//     struct Job {
//       int id;
//       std::vector<std::string> tags;
//       int retries = 3;
//       BROOD_FIELDS(id, tags, retries)
//       BROOD_DEFAULTED(tags, retries)
//     };

#include <limits>
#include <tuple>

#include <brood/base/error.hpp>
#include <brood/value/value.hpp>

#define BROOD_FIELDS(...)                                             \
  static constexpr std::string_view brood_field_names = #__VA_ARGS__; \
  auto brood_fields() { return std::tie(__VA_ARGS__); }               \
  auto brood_fields() const { return std::tie(__VA_ARGS__); }

/// Of the fields, those that keep their defaults when they are absent.
#define BROOD_DEFAULTED(...)                                              \
  static constexpr std::string_view brood_defaulted_names = #__VA_ARGS__; \
  auto brood_defaulted() const { return std::tie(__VA_ARGS__); }

namespace brood {
namespace detail {

/// A number or BigInt that is whole and within the range, as two's complement.
std::uint64_t integer_from(const Value& value, std::int64_t lowest, std::uint64_t highest);
/// Removes and returns the first name of "a, b, c".
std::string_view next_field_name(std::string_view& names) noexcept;
bool has_field_name(std::string_view names, std::string_view name) noexcept;
/// The numbers in a typed array, or the bytes of any other buffer.
Array elements_of(const Buffer& source);
[[noreturn]] void rethrow_in_field(const Error& error, std::string_view field);

template <class T>
T field_from(const Value& value, std::string_view name) {
  try {
    return value.as<T>();
  } catch (const Error& error) {
    rethrow_in_field(error, name);
  }
}

}  // namespace detail

template <std::integral T>
  requires(!std::same_as<T, bool>)
struct Convert<T> {
  static T from_value(const Value& value) {
    return static_cast<T>(detail::integer_from(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  }
};

template <>
struct Convert<float> {
  /// The nearest one.
  static float from_value(const Value& value) { return static_cast<float>(value.get<double>()); }
};

template <class T>
  requires std::is_enum_v<T>
struct Convert<T> {
  static Value to_value(T source) { return static_cast<std::underlying_type_t<T>>(source); }
  static T from_value(const Value& value) { return static_cast<T>(value.as<std::underlying_type_t<T>>()); }
};

/// An empty one is undefined, and comes back from null too.
template <class T>
struct Convert<std::optional<T>> {
  static Value to_value(const std::optional<T>& source) { return source ? Value(*source) : Value(); }
  static std::optional<T> from_value(const Value& value) {
    if (value.is_nullish()) return std::nullopt;
    return value.as<T>();
  }
};

/// A vector of numbers also comes from any typed array whose elements fit. `Buffer::of` makes a typed array of one.
template <class T>
  requires(!std::same_as<T, Value>)
struct Convert<std::vector<T>> {
  static Value to_value(const std::vector<T>& source) { return Array(source.begin(), source.end()); }

  static std::vector<T> from_value(const Value& value) {
    if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
      if (value.is<Buffer>()) {
        const auto& buffer = value.get<Buffer>();
        const bool are_bytes =
            sizeof(T) == 1 && (buffer.kind == Buffer::Kind::buffer || buffer.kind == Buffer::Kind::array_buffer);
        if (are_bytes || buffer.kind == Buffer::kind_of<T>()) return buffer.elements<T>();
        return from_value(detail::elements_of(buffer));
      }
    }
    std::vector<T> result;
    result.reserve(value.get<Array>().size());
    for (const auto& element : value.get<Array>()) result.push_back(element.as<T>());
    return result;
  }
};

/// `std::map` and `std::unordered_map` with string keys.
template <class T>
  requires std::same_as<typename T::key_type, std::string> && requires { typename T::mapped_type; }
struct Convert<T> {
  static Value to_value(const T& source) {
    Object object;
    for (const auto& [key, mapped] : source) object[key] = mapped;
    return object;
  }

  static T from_value(const Value& value) {
    T result;
    for (const auto& [key, mapped] : value.get<Object>())
      result.emplace(key, detail::field_from<typename T::mapped_type>(mapped, key));
    return result;
  }
};

/// A struct with `BROOD_FIELDS`. Extra properties are ignored; a missing one is an error unless it is a
/// `std::optional` or is named by `BROOD_DEFAULTED`, and then it keeps its default.
template <class T>
  requires requires { T::brood_field_names; }
struct Convert<T> {
  static Value to_value(const T& source) {
    Object object;
    auto names = T::brood_field_names;
    std::apply(
        [&](const auto&... field) {
          object.reserve(sizeof...(field));
          ((object[detail::next_field_name(names)] = field), ...);
        },
        source.brood_fields());
    return object;
  }

  static T from_value(const Value& value) {
    (void)value.get<Object>();
    T result{};
    auto names = T::brood_field_names;
    const auto read = [&]<class Field>(Field& field) {
      const auto name = detail::next_field_name(names);
      bool may_be_absent = requires { Field(std::nullopt).has_value(); };
      if constexpr (requires { T::brood_defaulted_names; })
        may_be_absent |= detail::has_field_name(T::brood_defaulted_names, name);
      const Value& given = value[name];
      if (!may_be_absent || !given.is<Undefined>()) field = detail::field_from<Field>(given, name);
    };
    std::apply([&](auto&... field) { (read(field), ...); }, result.brood_fields());
    return result;
  }
};

}  // namespace brood
