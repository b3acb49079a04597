// The fields of one record, taken one at a time.
#pragma once

#include <string>
#include <vector>

namespace brood::detail {

/// A quote opens a field only as its first byte, and is an ordinary character anywhere else; inside, two stand for one.
/// An escape makes the next byte an ordinary one, in quotes or out.
struct Dialect {
  char delimiter = ',';
  /// Each is 0 for none.
  char quote = '"';
  char escape = 0;

  [[nodiscard]] bool is_quote(char letter) const noexcept { return quote != 0 && letter == quote; }
  [[nodiscard]] bool is_escape(char letter) const noexcept { return escape != 0 && letter == escape; }
  [[nodiscard]] bool is_quoted(std::string_view field) const noexcept { return !field.empty() && is_quote(field[0]); }
};

constexpr bool is_line_break(char letter) noexcept { return letter == '\n' || letter == '\r'; }

/// Of a field that is quoted: just past the quote that closes it, or `npos`.
std::size_t end_of_quoted(std::string_view field, Dialect dialect) noexcept;

/// A field's value, which may be kept in `room`.
std::string_view unquote(std::string_view field, Dialect dialect, std::string& room);

/// What is compared: the value, without spaces around it or around its quotes.
std::string_view key_of(std::string_view field, Dialect dialect, std::string& room);

/// Removes the first field, with its quotes, and the delimiter after it. `more` says whether there was one.
std::string_view take_field(std::string_view& record, Dialect dialect, bool& more) noexcept;

/// Removes the first record, with its line ending.
std::string_view take_record(std::string_view& text, Dialect dialect) noexcept;

/// The keys of a record's fields.
std::vector<std::string> split_keys(std::string_view record, Dialect dialect);

}  // namespace brood::detail
