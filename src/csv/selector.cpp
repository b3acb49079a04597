#include "csv/selector.hpp"

#include <algorithm>
#include <array>

#include <brood/value/json.hpp>

#include "csv/fields.hpp"

namespace brood::detail {
namespace {

/// Spaces and tabs come before '!'.
[[gnu::always_inline]] inline std::string_view quick_key_of(std::string_view field, Dialect dialect,
                                                            std::string& room) {
  const bool is_bare = !field.empty() && static_cast<unsigned char>(field.front()) > ' ' &&
                       static_cast<unsigned char>(field.back()) > ' ' && field.front() != dialect.quote &&
                       (dialect.escape == 0 || std::ranges::find(field, dialect.escape) == field.end());
  return is_bare ? field : key_of(field, dialect, room);
}

void append_json_string(std::string_view value, std::string& output) {
  const auto is_plain = [](unsigned char letter) {
    return letter >= ' ' && letter < 0x80 && letter != '"' && letter != '\\';
  };
  if (std::ranges::all_of(value, is_plain)) {
    output.append(1, '"').append(value) += '"';
  } else {
    output += to_json(value);
  }
}

}  // namespace

CellVisitor Selector::into(Selection& selection) const {
  return [this, &selection](std::string_view text, std::span<const Cell> cells) { select(text, cells, selection); };
}

void Selector::select(std::string_view text, std::span<const Cell> cells, Selection& selection) const {
  std::string room;
  if (cells.empty()) return;
  auto dialect = dialect_;
  // One look at all the records is far quicker than one at each key.
  const auto records = text.substr(0, cells.back().record_end).substr(cells.front().record_begin);
  if (dialect.escape != 0 && records.find(dialect.escape) == std::string_view::npos) dialect.escape = 0;
  const auto key_in = [&](const Cell& cell) {
    return quick_key_of({text.data() + cell.field_begin, cell.field_end - cell.field_begin}, dialect, room);
  };
  // All are hashed first, so that with millions of ids the waits for memory overlap.
  std::array<std::uint64_t, most_cells_at_once> hashes;  // NOLINT(*-member-init)
  for (std::size_t index = 0; index < cells.size(); ++index) {
    hashes[index] = stable_hash(key_in(cells[index]));
    ids_->prefetch(hashes[index]);
  }
  const std::array<char, 5> blanks{dialect.delimiter, ' ', '\t', '\r', '\n'};
  for (std::size_t index = 0; index < cells.size(); ++index) {
    const auto& cell = cells[index];
    const auto id = ids_->may_hold(hashes[index]) ? ids_->find(key_in(cell), hashes[index]) : IdSet::none;
    if (id == IdSet::none && !invert_) continue;
    const auto record = text.substr(cell.record_begin, cell.record_end - cell.record_begin);
    if (record.find_first_not_of(blanks.data(), 0, blanks.size()) == std::string_view::npos) continue;
    if ((id == IdSet::none) == invert_) {
      ++selection.selected;
      write_record(record, selection.output);
    }
    if (id != IdSet::none) selection.matches.push_back({id, static_cast<std::uint32_t>(selection.output.size())});
  }
}

void Selector::write_record(std::string_view record, std::string& output) const {
  using Format = csv::SearchOptions::Format;
  if (format_ == Format::csv) output += record;
  if (format_ != Format::json) return;
  std::string room;
  output += '[';
  for (bool more = true; more;) {
    append_json_string(unquote(take_field(record, dialect_, more), dialect_, room), output);
    output += more ? ',' : ']';
  }
  output += '\n';
}

}  // namespace brood::detail
