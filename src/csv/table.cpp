#include "csv/table.hpp"

#include <fmt/core.h>

#include <brood/base/error.hpp>

#include "csv/record_joiner.hpp"

namespace brood::detail {
namespace {

Dialect given_dialect(const csv::SearchOptions& options, const std::string& name) {
  Dialect dialect{options.delimiter, options.quote.value_or('"'), options.escape};
  if (dialect.escape == dialect.quote) dialect.escape = 0;  // Quotes may always be doubled.
  const bool clashes = dialect.is_quote(dialect.delimiter) || dialect.is_escape(dialect.delimiter);
  if (clashes || is_line_break(dialect.delimiter) || is_line_break(dialect.quote) || is_line_break(dialect.escape))
    throw Error(std::errc::invalid_argument, "cannot read", name,
                "the delimiter cannot be the quote or the escape, and none of them can be a line break");
  return dialect;
}

std::uint64_t skip_lines(Reader& text, std::uint64_t count) {
  for (std::uint64_t line = 0; line < count;) {
    const auto ahead = text.peek(2);
    if (ahead.empty())
      throw Error(std::errc::invalid_argument, "cannot read", text.name(),
                  fmt::format("it has fewer than the {} lines that were to be skipped", count));
    const auto end = std::min(ahead.find_first_of("\r\n"), ahead.size());
    const std::size_t ending = ahead.starts_with("\r\n") ? 2 : 1;
    if (end == 0) ++line;
    text.skip(end > 0 ? end : ending);
  }
  return count;
}

std::size_t find_first_record(const TableHead& head, const csv::SearchOptions& options,
                              std::span<const std::string> likely_names) {
  if (!options.has_header || head.rows.empty()) return 0;
  return options.skip ? 1 : head.find_header(options.column, likely_names) + 1;
}

}  // namespace

Table::Table(const std::string& path, const csv::SearchOptions& options, std::span<const std::string> likely_names)
    : file(path, options.encoding),
      skipped_lines(skip_lines(file.text(), options.skip.value_or(0))),
      head(file.text(), given_dialect(options, name()), options.has_header && !options.skip),
      first_record(find_first_record(head, options, likely_names)),
      lines_before(skipped_lines + head.skip_to(first_record, file.text())),
      dialect(header() != nullptr && options.delimiter == 0 ? head.dialect_below(first_record - 1) : head.dialect),
      has_known_quotes(options.quote.has_value()) {
  if (header() == nullptr) return;
  // One that ends inside quotes has swallowed the file.
  RecordJoiner check(Scanner(head.dialect, 0), name(), line_of(*header()) - 1);
  const CellVisitor ignore = [](std::string_view, std::span<const Cell>) {};
  check.feed(header()->text, ignore);
  check.finish(line_ending(), ignore);
}

std::size_t Table::width() const {
  if (header() != nullptr) return header()->keys.size();
  return head.rows.empty() ? 0 : head.rows.front().keys.size();
}

std::string Table::line_ending() const {
  if (head.rows.empty()) return "\n";
  const auto& text = (header() != nullptr ? *header() : head.rows.front()).text;
  if (text.ends_with("\r\n")) return "\r\n";
  return text.ends_with('\r') ? "\r" : "\n";
}

}  // namespace brood::detail
