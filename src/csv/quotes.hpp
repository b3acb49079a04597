#pragma once

// Where quotes and lines begin and end, for the cases that are too rare to need vectors.

#include <cstdint>
#include <optional>
#include <string_view>

namespace brood::detail {

std::uint64_t count_line_breaks(std::string_view text) noexcept;

/// Where the quoted field began that `text` ends inside.
std::size_t opening_quote(std::string_view text) noexcept;

/// The quote that the one at `closing` closes, if there is a line break between them and the field then goes on.
std::optional<std::size_t> runaway_quote(std::string_view text, std::size_t closing, char delimiter) noexcept;

/// Where a record seems to begin in text that was cut from anywhere. It is only a guess.
std::optional<std::size_t> guess_record_start(std::string_view text, char delimiter) noexcept;

}  // namespace brood::detail
