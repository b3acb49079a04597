#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "csv/fields.hpp"
#include "csv/reader.hpp"

namespace brood::detail {

/// The first records of a table, from which its delimiter and its header are worked out.
class TableHead {
 public:
  struct Row {
    std::string text;
    std::vector<std::string> keys;
    /// Where it begins in the text.
    std::size_t offset = 0;
    /// From 1.
    std::uint64_t line = 0;
    bool after_gap = false;

    /// Up to its last field that is not empty.
    [[nodiscard]] std::size_t width() const;
  };

  /// Only peeks. A delimiter of 0 is to be found. Lines at the top that begin with # may be comments only if asked.
  TableHead(Reader& text, Dialect given, bool may_have_comments);

  /// Which row it is, by the rule in docs/batch.md. It should have `name`, or if that is empty, perhaps one of the
  /// others.
  [[nodiscard]] std::size_t find_header(std::string_view name, std::span<const std::string> likely_names = {}) const;

  /// Below a header of one field, a bar, a semicolon or a tab is part of the value, and the delimiter is then NUL.
  [[nodiscard]] Dialect dialect_below(std::size_t header) const {
    const bool is_lone = rows[header].keys.size() == 1 && dialect.delimiter != ',';
    return {is_lone ? '\0' : dialect.delimiter, dialect.quote, dialect.escape};
  }
  /// Takes the text before a row, and gives the number of its lines.
  std::uint64_t skip_to(std::size_t row, Reader& text) const;

  Dialect dialect;
  /// Without those that are blank.
  std::vector<Row> rows;

 private:
  [[nodiscard]] std::size_t start_of_table() const;
  [[nodiscard]] std::size_t header_among_comments() const;

  /// How many of the first rows begin with #.
  std::size_t comments_ = 0;
  /// Where the last row ends.
  std::size_t end_ = 0;
};

}  // namespace brood::detail
