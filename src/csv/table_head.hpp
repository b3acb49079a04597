#pragma once

#include <vector>

#include "csv/reader.hpp"

namespace brood::detail {

/// The first records of a table, from which its delimiter and its header are worked out.
class TableHead {
 public:
  struct Row {
    std::string text;
    std::vector<std::string> keys;
    /// Where it begins in the file.
    std::size_t offset = 0;
    bool after_gap = false;

    [[nodiscard]] std::size_t filled() const;
  };

  /// Only peeks. A `delimiter` of 0 is to be found.
  TableHead(Reader& text, char delimiter);

  /// The number of rows at the top that are titles.
  [[nodiscard]] std::size_t titles() const;

  /// Below a header of one field, a bar, a semicolon or a tab is part of the value, and the delimiter is then NUL.
  [[nodiscard]] char delimiter_below(std::size_t header) const {
    return rows[header].keys.size() == 1 && delimiter != ',' ? '\0' : delimiter;
  }
  /// Takes the text before a row, and gives the number of its lines.
  std::uint64_t skip_to(std::size_t row, Reader& text) const;

  char delimiter = ',';
  /// Without those that are blank.
  std::vector<Row> rows;

 private:
  /// Where the last of them ends.
  std::size_t end_ = 0;
};

}  // namespace brood::detail
