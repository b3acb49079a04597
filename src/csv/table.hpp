#pragma once

#include <brood/csv/search.hpp>

#include "csv/columns.hpp"
#include "csv/table_head.hpp"
#include "csv/text_file.hpp"

namespace brood::detail {

/// A CSV file that has been read as far as its first record.
class Table {
 public:
  /// It takes the options that say how a file is written, and `column` as a name that the header should have.
  Table(const std::string& path, const csv::SearchOptions& options, std::span<const std::string> likely_names = {});

  [[nodiscard]] const std::string& name() { return file.text().name(); }
  /// Null if there is none.
  [[nodiscard]] const TableHead::Row* header() const {
    return first_record > 0 ? &head.rows[first_record - 1] : nullptr;
  }
  [[nodiscard]] Columns columns() {
    return {header() != nullptr ? header()->keys : std::vector<std::string>(), name()};
  }
  /// How many fields the header has, or else the first record.
  [[nodiscard]] std::size_t width() const;
  [[nodiscard]] std::uint64_t line_of(const TableHead::Row& row) const noexcept { return skipped_lines + row.line; }
  /// For a last record that has none.
  [[nodiscard]] std::string line_ending() const;

  TextFile file;
  std::uint64_t skipped_lines;
  TableHead head;
  /// Among the head's rows, and as a number of lines before it.
  std::size_t first_record;
  std::uint64_t lines_before;
  /// For records that are read from their first field on. Below a header of one field it may have no delimiter.
  Dialect dialect;
  /// Whether the user has said how its quotes are written.
  bool has_known_quotes;
};

}  // namespace brood::detail
