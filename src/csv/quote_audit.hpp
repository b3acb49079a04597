#pragma once

#include <optional>

#include "csv/id_set.hpp"
#include "csv/table_head.hpp"

namespace brood::detail {

/// A sign that a file's quotes are not what they were taken for.
struct Doubt {
  /// Follows "line N", and names the option that settles it.
  std::string_view advice;
  /// Whether a wanted id would be found there, were the quotes read the other way.
  bool hides_id = false;
  std::uint64_t line = 0;
};

/// Judges the records that have something odd about their quotes, for a file whose dialect nobody has given.
class QuoteAudit {
 public:
  /// `width` is how many fields the table has. With no `ids`, every record is wanted.
  QuoteAudit(const TableHead& head, Dialect dialect, std::size_t width, std::size_t column, const IdSet* ids);

  [[nodiscard]] bool doubts_line_breaks() const noexcept { return !has_real_quotes_; }
  [[nodiscard]] std::optional<Doubt> examine_quotes(std::string_view record, bool has_stray) const;
  /// For one that has a backslash before a quote, a delimiter or a line break.
  [[nodiscard]] std::optional<Doubt> examine_backslash(std::string_view record) const;

 private:
  /// Whether its lines would be rows of the table, were its quotes text.
  [[nodiscard]] bool has_rows_inside(std::string_view record, bool may_be_ragged) const;
  [[nodiscard]] bool hides_id(std::string_view record, Dialect other) const;

  Dialect dialect_;
  std::size_t width_;
  std::size_t column_;
  const IdSet* ids_;
  /// Whether its first records show a writer that quotes by the rules, whose line breaks can then be trusted.
  bool has_real_quotes_;
};

}  // namespace brood::detail
