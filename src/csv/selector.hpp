#pragma once

#include <brood/csv/search.hpp>

#include "csv/id_set.hpp"
#include "csv/scanner.hpp"

namespace brood::detail {

/// What some records have come to. It counts only once their start is known to be right.
struct Selection {
  struct Match {
    std::uint32_t id;
    /// Of `output`, with this record.
    std::uint32_t output_size;
  };

  void clear() noexcept {
    output.clear();
    matches.clear();
    selected = 0;
  }

  std::string output;
  std::vector<Match> matches;
  std::uint64_t selected = 0;
};

/// Decides which records are wanted, and writes them out. Any number of threads may use it.
class Selector {
 public:
  Selector(const IdSet& ids, Dialect dialect, const csv::SearchOptions& options) noexcept
      : ids_(&ids), dialect_(dialect), invert_(options.invert), format_(options.format) {}

  /// A visitor that adds to `selection`.
  [[nodiscard]] CellVisitor into(Selection& selection) const;

  void write_record(std::string_view record, std::string& output) const;

 private:
  void select(std::string_view text, std::span<const Cell> cells, Selection& selection) const;

  const IdSet* ids_;
  Dialect dialect_;
  bool invert_;
  csv::SearchOptions::Format format_;
};

}  // namespace brood::detail
