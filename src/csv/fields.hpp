// The fields of one record, taken one at a time.
#pragma once

#include <string>
#include <vector>

namespace brood::detail {

constexpr bool is_line_break(char letter) noexcept { return letter == '\n' || letter == '\r'; }

/// A field's value, which may be kept in `room`.
std::string_view unquote(std::string_view field, std::string& room);

/// What is compared: the value, without spaces around it or around its quotes.
std::string_view key_of(std::string_view field, std::string& room);

/// Removes the first field, with its quotes, and the delimiter after it. `more` says whether there was one.
std::string_view take_field(std::string_view& record, char delimiter, bool& more) noexcept;

/// The keys of a record's fields.
std::vector<std::string> split_keys(std::string_view record, char delimiter);

}  // namespace brood::detail
