#pragma once

#include <optional>

#include <brood/value/value.hpp>

// How a value is kept. A whole number is its digits, so that Redis can add to it. Most strings are their own bytes.
// All else is in V8's format, whose first byte is in no UTF-8 text. node/values.cjs does the same.

namespace brood::detail {

/// Nothing for undefined.
std::optional<std::string> to_stored(const Value& value);
Value from_stored(std::optional<std::string> bytes);

/// The number, if the bytes are a whole one.
std::optional<std::int64_t> stored_count(std::string_view bytes) noexcept;

/// Like `==`, but an object's properties may be in any order.
bool is_same_value(const Value& left, const Value& right);

}  // namespace brood::detail
