#pragma once

#include <brood/csv/search.hpp>

#include "csv/columns.hpp"
#include "csv/id_set.hpp"
#include "csv/table_head.hpp"
#include "csv/text_file.hpp"

namespace brood::detail {

/// A bare list or a CSV, of which only the start has been read.
struct IdFile {
  explicit IdFile(const csv::Ids& wanted)
      : file(wanted.file, wanted.encoding), head(file.text(), {.delimiter = 0}, true) {}

  /// Those of the line that would be its header, if it has one.
  [[nodiscard]] std::span<const std::string> first_keys() const {
    return head.rows.empty() ? std::span<const std::string>() : head.rows[head.find_header("")].keys;
  }

  /// Adds its ids, and gives the column of the searched file that its header names, if it has one. `chosen` is the
  /// column that the user has named. What a person should check goes in `notes`.
  std::optional<std::size_t> read(const Columns& columns, std::optional<std::size_t> chosen, IdSet& ids,
                                  std::vector<std::string>& notes);

  TextFile file;
  TableHead head;
};

}  // namespace brood::detail
