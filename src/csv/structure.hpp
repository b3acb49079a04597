#pragma once

// The parts of a scan that use vector instructions.

#include <cstdint>
#include <span>
#include <vector>

#include <brood/base/function.hpp>

#include "csv/fields.hpp"

namespace brood::detail {

/// Where a record and one of its fields lie. The record includes its line ending. A field that it lacks is empty.
struct Cell {
  std::uint32_t record_begin;
  std::uint32_t record_end;
  std::uint32_t field_begin;
  std::uint32_t field_end;
};

inline constexpr std::size_t most_cells_at_once = 256;
using CellVisitor = Function<void(std::string_view text, std::span<const Cell> cells)>;

/// Bits for 64 bytes of the text, from `start`.
struct Oddities {
  std::size_t start;
  /// The strays, and if they were asked for, line breaks and separating tabs inside quotes.
  std::uint64_t all;
  /// Bytes that follow a closing quote, and do not end the field.
  std::uint64_t strays;
};

struct Structure {
  /// A bit for each byte, outside quotes: what ends a field, and what ends a record.
  std::vector<std::uint64_t> field_ends;
  std::vector<std::uint64_t> record_ends;
  /// Only where there are any.
  std::vector<Oddities> oddities;
  std::uint64_t line_breaks = 0;
  bool is_ascii = true;
};

void map_structure(std::string_view text, Dialect dialect, bool wants_breaks, Structure& structure);

/// Gives the size of the whole records.
std::size_t visit_cells(std::string_view text, const Structure& structure, std::size_t column,
                        const CellVisitor& visit);

}  // namespace brood::detail
