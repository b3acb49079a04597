#pragma once

// The grammar: a quote opens a field only as its first byte, and is an ordinary character anywhere else. Outside
// quotes, LF, CRLF and CR each end a record. Empty records do not count.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <brood/base/function.hpp>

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

struct Scanned {
  /// The bytes of whole records, and the lines that they take.
  std::size_t size = 0;
  std::uint64_t lines = 0;
  /// A quote that runs past a line break, and is then "closed" in the middle of a field: by the opening quote of a
  /// later one. Nothing has been visited.
  std::optional<std::size_t> unclosed_quote;
};

/// Finds one column's fields with vector instructions. It does no I/O.
class Scanner {
 public:
  Scanner(char delimiter, std::size_t column) noexcept : delimiter_(delimiter), column_(column) {}

  /// `text` begins with a record, and a CR at its end is a whole line ending.
  Scanned scan(std::string_view text, const CellVisitor& visit);

 private:
  char delimiter_;
  std::size_t column_;
  /// A bit for each byte, outside quotes: what ends a field, and what ends a record.
  std::vector<std::uint64_t> field_ends_;
  std::vector<std::uint64_t> record_ends_;
};

}  // namespace brood::detail
