#pragma once

// Where quotes and lines begin and end, for the cases that are too rare to need vectors.

#include <cstdint>
#include <optional>
#include <string_view>

#include "csv/fields.hpp"

namespace brood::detail {

std::uint64_t count_line_breaks(std::string_view text) noexcept;

/// Whether a quoted field of the record goes on after its closing quote, with more than spaces.
bool has_stray_quote(std::string_view record, Dialect dialect) noexcept;

/// The record's first quote that is never closed, or that runs past a line break and is then "closed" in the middle of
/// a field, by the opening quote of a later one.
std::optional<std::size_t> unclosed_quote_in(std::string_view record, Dialect dialect) noexcept;

/// Where a record seems to begin in text that was cut from anywhere. It is only a guess.
std::optional<std::size_t> guess_record_start(std::string_view text, Dialect dialect) noexcept;

}  // namespace brood::detail
