#include "csv/quote_audit.hpp"

#include <algorithm>
#include <utility>

#include "csv/quotes.hpp"

namespace brood::detail {
namespace {

constexpr std::string_view backslash_advice =
    R"(has a backslash that may be an escape; if it is, give --escape '\', and if not, --quote '"')";
constexpr std::string_view stray_advice =
    R"(has text after a closing quote; if quotes are only text in this file, give --quote none, and if not, --quote '"')";
constexpr std::string_view fields_advice =
    R"(has all its fields only if quotes are text; if they are, give --quote none, and if not, --quote '"')";
constexpr std::string_view lines_advice =
    R"(opens a quote that takes in lines which look like records; if they are, give --quote none, and if not, --quote '"')";

std::size_t count_fields(std::string_view record, Dialect dialect) {
  std::size_t count = 0;
  for (bool more = true; more; ++count) take_field(record, dialect, more);
  return count;
}

/// Whether it has a field that is right only as a quoted one: with the delimiter, or with doubled quotes.
bool needs_its_quotes(const TableHead::Row& row, Dialect dialect, std::size_t width) {
  if (row.keys.size() != width || row.text.find(dialect.quote) == std::string::npos ||
      has_stray_quote(row.text, dialect))
    return false;
  const bool is_one_line = count_line_breaks(row.text) <= 1;
  std::string_view rest = row.text;
  for (bool more = true; more;) {
    const auto field = take_field(rest, dialect, more);
    if (!dialect.is_quoted(field)) continue;
    if (std::ranges::count(field, dialect.quote) > 2 ||
        (is_one_line && field.find(dialect.delimiter) != std::string_view::npos))
      return true;
  }
  return false;
}

}  // namespace

QuoteAudit::QuoteAudit(const TableHead& head, Dialect dialect, std::size_t width, std::size_t column, const IdSet* ids)
    : dialect_(dialect),
      width_(width),
      column_(column),
      ids_(ids),
      has_real_quotes_(
          std::ranges::any_of(head.rows, [&](const auto& row) { return needs_its_quotes(row, dialect, width); })) {}

std::optional<Doubt> QuoteAudit::examine_quotes(std::string_view record, bool has_stray) const {
  const Dialect unquoted{dialect_.delimiter, 0, dialect_.escape};
  if (has_stray) return Doubt{stray_advice, hides_id(record, unquoted)};
  if (has_real_quotes_) return std::nullopt;
  if (count_fields(record, dialect_) < width_ && count_fields(record, unquoted) == width_ &&
      count_line_breaks(record) == 1)
    return Doubt{fields_advice, hides_id(record, unquoted)};
  // Prose has commas and line breaks, and so looks like records now and then by chance. It has no tabs.
  const bool is_tabbed = dialect_.delimiter == '\t';
  if (!has_rows_inside(record, width_ > 1 && (is_tabbed || ids_ != nullptr))) return std::nullopt;
  const bool hides = hides_id(record, unquoted);
  return hides || is_tabbed || ids_ == nullptr ? std::optional(Doubt{lines_advice, hides}) : std::nullopt;
}

std::optional<Doubt> QuoteAudit::examine_backslash(std::string_view record) const {
  const Dialect escaped{dialect_.delimiter, dialect_.quote, '\\'};
  auto rest = record;
  const auto escaped_width = count_fields(take_record(rest, escaped), escaped);
  const bool fits_as_read = count_fields(record, dialect_) == width_ && !has_stray_quote(record, dialect_);
  // Ragged rows may have paths that end so, but a record that a line break has cut short ends with the backslash.
  const bool is_cut_short =
      record.substr(record.size() - std::min<std::size_t>(record.size(), 3)).find('\\') != std::string_view::npos;
  const bool is_suspect = fits_as_read ? escaped_width == width_ && !rest.empty()
                                       : escaped_width == width_ || is_cut_short || has_stray_quote(record, dialect_);
  return is_suspect ? std::optional(Doubt{backslash_advice, hides_id(record, escaped)}) : std::nullopt;
}

bool QuoteAudit::has_rows_inside(std::string_view record, bool may_be_ragged) const {
  std::size_t fields = 1;
  std::size_t rows = 0;
  char last = '\n';
  for (const char letter : record) {
    // A writer that doubles quotes knows the rules.
    if (letter == dialect_.quote && last == letter && !may_be_ragged) return false;
    fields += letter == dialect_.delimiter ? 1 : 0;
    if (is_line_break(std::exchange(last, letter)) || !is_line_break(letter)) continue;
    if (fields != width_ && !may_be_ragged) return false;
    rows += fields == width_ ? 1U : 0U;
    fields = 1;
  }
  return rows > 1;
}

bool QuoteAudit::hides_id(std::string_view record, Dialect other) const {
  const auto as_read = split_keys(record, dialect_);
  while (ids_ != nullptr && !record.empty()) {
    const auto keys = split_keys(take_record(record, other), other);
    if (keys.size() > width_ || keys.size() < std::min<std::size_t>(width_, 2) || column_ >= keys.size()) continue;
    const auto& key = keys[column_];
    if ((column_ >= as_read.size() || key != as_read[column_]) && ids_->find(key, stable_hash(key)) != IdSet::none)
      return true;
  }
  return false;
}

}  // namespace brood::detail
