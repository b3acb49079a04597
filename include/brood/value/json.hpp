#pragma once

#include <brood/value/value.hpp>

namespace brood {

/// Values nested deeper than this are refused, in either direction and in either format.
inline constexpr int max_value_depth = 1000;

/// What `JSON.stringify` would write: a Date becomes a string, a Map an empty object, and so on. A BigInt is
/// an error, as is undefined at the top. Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string to_json(const Value& value);

/// What `JSON.parse` would read. Text that is not JSON is an `Error` with the code `bad_message`.
[[nodiscard]] Value from_json(std::string_view text);

}  // namespace brood
