#pragma once

#include <optional>

#include <brood/value/value.hpp>

// How a value is kept. A whole number is its digits, so that Redis can add to it. Most strings are their own bytes.
// All else is in V8's format, whose first byte is in no UTF-8 text. node/store/values.cjs does the same.

namespace brood::detail {

/// Nothing for undefined.
std::optional<std::string> to_stored(const Value& value);
Value from_stored(std::optional<std::string> bytes);

/// The number, if the bytes are a whole one.
std::optional<std::int64_t> stored_count(std::string_view bytes) noexcept;

/// Whether equal values can differ from these bytes: in the order of an object's properties, or in how V8 wrote them.
bool has_other_spellings(std::optional<std::string_view> bytes) noexcept;
bool is_same_stored(std::optional<std::string_view> left, std::optional<std::string_view> right);

}  // namespace brood::detail
