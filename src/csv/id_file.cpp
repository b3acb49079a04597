#include "csv/id_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <brood/base/error.hpp>
#include <brood/value/json.hpp>

#include "csv/fields.hpp"
#include "csv/record_joiner.hpp"

namespace brood::detail {
namespace {

/// The first row that names a column, if only titles are above it.
std::optional<std::size_t> find_id_header(const TableHead& head, const Columns& columns) {
  constexpr std::size_t deepest = 5;
  const auto& rows = head.rows;
  if (rows.empty()) return std::nullopt;
  const auto names_column = [&](std::size_t row) {
    return std::ranges::any_of(rows[row].keys, [&](const auto& key) { return columns.has(key); });
  };
  const auto titles = head.find_header("");
  if (names_column(titles)) return titles;
  for (std::size_t row = 0; row < std::min(rows.size(), titles + deepest); ++row) {
    if (names_column(row)) return row;
    const bool before_gap = row + 1 < rows.size() && rows[row + 1].after_gap;
    if (row >= titles && !before_gap && rows[row].keys.front().find(' ') == std::string::npos) break;
  }
  return std::nullopt;
}

std::size_t choose_id_column(const std::vector<std::string>& header, const Columns& columns,
                             std::optional<std::size_t> chosen) {
  auto found = std::ranges::find_if(
      header, [&](const auto& key) { return chosen && columns.has(key) && columns.find(key) == chosen; });
  if (found == header.end()) found = std::ranges::find_if(header, [&](const auto& key) { return columns.has(key); });
  return static_cast<std::size_t>(found - header.begin());
}

bool first_row_stands_out(const TableHead& head) {
  const auto has_digit = [](const TableHead::Row& row) {
    return row.keys.front().find_first_of("0123456789") != std::string::npos;
  };
  return head.rows.size() > 1 && !has_digit(head.rows.front()) &&
         std::all_of(head.rows.begin() + 1, head.rows.end(), has_digit);
}

void read_ids(Reader& text, RecordJoiner& joiner, IdSet& ids) {
  std::string room;
  const CellVisitor add = [&](std::string_view records, std::span<const Cell> cells) {
    for (const auto& cell : cells) {
      const auto id = key_of(records.substr(cell.field_begin, cell.field_end - cell.field_begin), {}, room);
      if (!id.empty()) ids.add(id);
    }
  };
  for (auto piece = text.peek(1); !piece.empty(); piece = text.peek(1)) {
    joiner.feed(piece, add);
    text.skip(piece.size());
  }
  joiner.finish("\n", add);
}

}  // namespace

std::optional<std::size_t> IdFile::read(const Columns& columns, std::optional<std::size_t> chosen, IdSet& ids,
                                        std::vector<std::string>& notes) {
  const auto& name = file.text().name();
  const auto header = find_id_header(head, columns);
  const auto keys = head.rows.empty() ? std::vector<std::string>() : head.rows[header.value_or(0)].keys;
  const auto own_column = header ? choose_id_column(keys, columns, chosen) : 0;
  std::optional<std::size_t> named;
  if (header) {
    named = chosen ? chosen : columns.find(keys[own_column]);
    const auto own_name = to_json(keys[own_column]);
    const bool is_cut = head.dialect.delimiter == ',' && head.rows.back().keys.size() > keys.size();
    const bool is_plain = keys.size() == 1 && !is_cut && *header == 0 && own_name == columns.describe(*named) &&
                          keys.front().find_first_not_of("0123456789") != std::string::npos;
    if (!is_plain)
      notes.push_back(
          fmt::format("the ids are those under {} in {}; searching {}", own_name, name, columns.describe(*named)));
  } else if (first_row_stands_out(head) && !chosen) {
    notes.push_back(fmt::format(
        "{} names no column, so it is taken for an id; if it is the header of {}, name the column to search",
        to_json(keys.front()), name));
  } else if (keys.size() > 1) {
    notes.push_back(
        fmt::format("the ids are those in the first column of {}, and the rest of each line is ignored; "
                    "quote an id that holds {}",
                    name, to_json(std::string(1, head.dialect.delimiter))));
  }
  if (header > 0U)
    notes.push_back(fmt::format("the header of {} is taken to be line {}", name, head.rows[header.value_or(0)].line));
  const auto lines = head.skip_to(header ? *header + 1 : 0, file.text());
  const auto dialect = header ? head.dialect_below(*header) : head.dialect;
  const QuoteAudit audit(head, dialect, keys.size(), own_column, nullptr);
  RecordJoiner joiner(Scanner(dialect, own_column, &audit), name, lines);
  try {
    read_ids(file.text(), joiner, ids);
  } catch (const Error& error) {
    // The options that it names are for the file that is searched.
    throw Error(error.code(), error.operation(), error.subject(), error.cause().substr(0, error.cause().find("; if ")));
  }
  if (const auto& doubt = joiner.findings().doubt)
    notes.push_back(fmt::format(R"(the quotes on line {} of {} may be misread; write the id "a" b as """a"" b")",
                                doubt->line, name));
  return named;
}

}  // namespace brood::detail
