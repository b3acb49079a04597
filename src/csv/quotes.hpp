#pragma once

// The parts of the grammar that are met too seldom to need vectors.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace brood::detail {

std::uint64_t count_line_breaks(std::string_view text) noexcept;

/// Where the quoted field began that `text` ends inside.
std::size_t opening_quote(std::string_view text) noexcept;

/// The quote that the one at `closing` closes, if there is a line break between them and the field then goes on.
std::optional<std::size_t> runaway_quote(std::string_view text, std::size_t closing, char delimiter) noexcept;

/// Where a record seems to begin in text that was cut from anywhere. It is only a guess.
std::optional<std::size_t> guess_record_start(std::string_view text, char delimiter) noexcept;

/// A field's value, which may be kept in `room`.
std::string_view unquote(std::string_view field, std::string& room);

/// What is compared: the value, without spaces around it or around its quotes.
std::string_view key_of(std::string_view field, std::string& room);

/// Removes the first field, with its quotes, and the delimiter after it. `more` says whether there was one.
std::string_view take_field(std::string_view& record, char delimiter, bool& more) noexcept;

/// The keys of a record's fields.
std::vector<std::string> split_keys(std::string_view record, char delimiter);

}  // namespace brood::detail
