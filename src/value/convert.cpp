#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include <brood/value/convert.hpp>

namespace brood::detail {

std::uint64_t integer_from(const Value& value, std::int64_t lowest, std::uint64_t highest) {
  bool negative = false;
  std::optional<std::uint64_t> magnitude;
  if (value.is<BigInt>()) {
    const auto& [sign, words] = value.get<BigInt>();
    negative = sign;
    if (words.size() <= 1) magnitude = words.empty() ? 0 : words.front();
  } else {
    const double number = value.get<double>();
    negative = number < 0;
    if (std::abs(number) >= 0x1p53 && std::abs(number) <= static_cast<double>(highest)) {
      throw Error(
          std::errc::result_out_of_range, "read", "a value",
          fmt::format("{:.0f} is past 2^53, so it may have been rounded; send it as a string or a BigInt", number));
    }
    if (std::abs(number) < 0x1p64 && std::trunc(number) == number)
      magnitude = static_cast<std::uint64_t>(std::abs(number));
  }
  if (!magnitude || *magnitude > (negative ? 0 - static_cast<std::uint64_t>(lowest) : highest)) {
    const auto found = value.is<BigInt>() ? "a BigInt outside that range" : fmt::format("{}", value.get<double>());
    throw Error(std::errc::result_out_of_range, "read", "a value",
                fmt::format("expected a whole number from {} to {}, found {}", lowest, highest, found));
  }
  return negative ? 0 - *magnitude : *magnitude;
}

namespace {

template <class T>
Array values_of(const Buffer& buffer) {
  const auto elements = buffer.elements<T>();
  Array values;
  values.reserve(elements.size());
  for (const T element : elements) values.emplace_back(+element);
  return values;
}

}  // namespace

Array elements_of(const Buffer& source) {
  using enum Buffer::Kind;
  switch (source.kind) {
    case int8: return values_of<std::int8_t>(source);
    case int16: return values_of<std::int16_t>(source);
    case uint16: return values_of<std::uint16_t>(source);
    case int32: return values_of<std::int32_t>(source);
    case uint32: return values_of<std::uint32_t>(source);
    case float32: return values_of<float>(source);
    case float64: return values_of<double>(source);
    case big_int64: return values_of<std::int64_t>(source);
    case big_uint64: return values_of<std::uint64_t>(source);
    case float16: throw Error(std::errc::not_supported, "read", "a Float16Array", "C++20 has no such type");
    default: return values_of<std::uint8_t>(source);
  }
}

bool has_field_name(std::string_view names, std::string_view name) noexcept {
  while (!names.empty()) {
    if (next_field_name(names) == name) return true;
  }
  return false;
}

std::string_view next_field_name(std::string_view& names) noexcept {
  names.remove_prefix(names.find_first_not_of(", "));
  const auto name = names.substr(0, names.find_first_of(", "));
  names.remove_prefix(name.size());
  return name;
}

void rethrow_in_field(const Error& error, std::string_view field) {
  constexpr std::string_view prefix = "the field ";
  const auto inner = error.subject().starts_with(prefix) ? "." + error.subject().substr(prefix.size()) : "";

  throw Error(error.code(), "read", fmt::format("{}{}{}", prefix, field, inner), error.cause());
}

}  // namespace brood::detail
