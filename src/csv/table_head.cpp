#include "csv/table_head.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "csv/columns.hpp"
#include "csv/quotes.hpp"
#include "csv/record_joiner.hpp"

namespace brood::detail {
namespace {

using Rows = std::vector<TableHead::Row>;

/// It waits for the fewest, and takes more if they have come.
constexpr std::size_t fewest_sampled_rows = 40;
constexpr std::size_t most_sampled_rows = 200;
constexpr std::size_t most_titles = 50;
constexpr std::size_t most_comments = 100'000;
constexpr std::size_t largest_sample = std::size_t{4} << 20;

/// Adds the rows that lie whole in the sample, from `at`. Each of the `comments` is one line, whatever quotes it has.
void split_rows(std::string_view sample, std::size_t at, bool is_whole_file, Dialect dialect, Rows& rows,
                std::size_t comments = 0) {
  for (bool after_gap = false; at < sample.size() && rows.size() < comments + most_sampled_rows;) {
    auto rest = sample.substr(at);
    const auto text = take_record(rest, rows.size() < comments ? Dialect{dialect.delimiter, 0} : dialect);
    if (rest.empty() && !is_whole_file) break;
    TableHead::Row row{std::string(text), split_keys(text, dialect), std::exchange(at, at + text.size()), 0, after_gap};
    after_gap = row.width() == 0 && !text.starts_with('#');
    if (!after_gap) rows.push_back(std::move(row));
  }
}

/// How many lines at the top begin with #, and where the rest begins. None if that is all that the sample has.
std::pair<std::size_t, std::size_t> leading_comments(std::string_view sample, std::size_t start) {
  std::size_t count = 0;
  for (auto at = start; count <= most_comments; ++count) {
    at = sample.find_first_not_of("\r\n", at);
    if (at == std::string_view::npos) break;
    if (sample[at] != '#') return {count, at};
    at = sample.find_first_of("\r\n", at);
  }
  return {0, start};
}

/// How many rows have the commonest number of fields above one, and that number.
std::pair<std::size_t, std::size_t> usual_width(const Rows& rows) {
  std::map<std::size_t, std::size_t> counts;
  std::pair<std::size_t, std::size_t> best{0, 1};
  for (const auto& row : rows) {
    if (row.keys.size() > 1) best = std::max(best, {++counts[row.keys.size()], row.keys.size()});
  }
  return best;
}

/// The one that splits the most rows, and the most evenly. A comma loses a tie, being at home in text and numbers.
char likeliest_delimiter(std::string_view sample, bool is_whole_file, Dialect dialect) {
  std::tuple<double, double, std::size_t> best{0, 0, 1};
  char chosen = ',';
  for (const char candidate : {'\t', ';', '|', ','}) {
    if (sample.find(candidate) == std::string_view::npos) continue;
    dialect.delimiter = candidate;
    Rows rows;
    split_rows(sample, 0, is_whole_file, dialect, rows);
    const auto share = [&](auto count) {
      return static_cast<double>(count) / static_cast<double>(std::max<std::size_t>(rows.size(), 1));
    };
    const auto [even, width] = usual_width(rows);
    const std::tuple score(share(std::ranges::count_if(rows, [](auto& row) { return row.keys.size() > 1; })),
                           share(even), width);
    // Fewer are a lone column that happens to hold the character.
    if (std::get<0>(score) < 0.3 || score <= best) continue;
    best = score;
    chosen = candidate;
  }
  return chosen;
}

/// Or a date, or a time.
bool is_number(const std::string& key) {
  return !key.empty() && key.find_first_not_of("0123456789.,-+:/ ") == std::string::npos;
}

bool has_word(const TableHead::Row& row) {
  return std::ranges::any_of(row.keys, [](const auto& key) { return !key.empty() && !is_number(key); });
}

/// Such as `Account;123`.
bool is_preamble(const TableHead::Row& row) { return row.width() == 1 || std::ranges::any_of(row.keys, is_number); }

}  // namespace

std::size_t TableHead::Row::width() const {
  auto count = keys.size();
  while (count > 0 && keys[count - 1].empty()) --count;
  return count;
}

TableHead::TableHead(Reader& text, Dialect given, bool may_have_comments) {
  constexpr std::string_view excel_hint = "sep=";
  std::string_view sample;
  for (std::size_t size = std::size_t{16} << 10;; size *= 4) {
    sample = text.peek(size);
    const bool is_whole_file = sample.size() < size;
    const bool has_hint = sample.starts_with(excel_hint) && sample.find_first_of("\r\n") == excel_hint.size() + 1;
    end_ = has_hint ? excel_hint.size() + 1 : 0;
    auto body = end_;
    if (may_have_comments) std::tie(comments_, body) = leading_comments(sample, end_);
    dialect = given;
    if (has_hint && given.delimiter == 0) dialect.delimiter = sample[excel_hint.size()];
    if (dialect.delimiter == 0) dialect.delimiter = likeliest_delimiter(sample.substr(body), is_whole_file, given);
    rows.clear();
    split_rows(sample, end_, is_whole_file, dialect, rows, comments_);
    const bool may_be_comments = may_have_comments && comments_ == 0 && !rows.empty() && rows[0].text.starts_with('#');
    if (rows.size() >= comments_ + fewest_sampled_rows && !may_be_comments) break;
    if (is_whole_file || size >= (rows.size() <= comments_ ? longest_record : largest_sample)) break;
  }
  if (rows.size() <= comments_) comments_ = 0;
  if (!rows.empty()) end_ = rows.back().offset + rows.back().text.size();
  std::size_t counted = 0;
  std::uint64_t line = 1;
  for (auto& row : rows) {
    row.line = line += count_line_breaks(sample.substr(counted, row.offset - counted));
    counted = row.offset;
  }
}

std::size_t TableHead::start_of_table() const {
  const auto& top = rows[comments_];
  auto start = comments_;
  std::size_t widest = 0;
  for (auto index = start + 1; index < rows.size() && index <= comments_ + most_titles; ++index) {
    const auto& [above, row] = std::tie(rows[index - 1], rows[index]);
    if (&above != &top && above.width() > 1 && is_number(above.keys.front())) break;  // It is a record.
    const bool is_sentence =
        &above == &top && row.after_gap && top.width() == 1 && top.text.find(' ') != std::string::npos;
    widest = std::max(widest, is_sentence ? 0 : above.width());
    if (row.width() < (row.after_gap ? widest + 1 : widest * 2)) continue;
    const bool may_be_years = widest <= 1 && row.width() > 1 && row.after_gap && !has_word(row);
    if (is_number(row.keys.front()) && !may_be_years) continue;

    const auto below = std::span(rows).subspan(index + 1);
    const auto is_wider = [&](const Row& each) { return each.keys.size() > widest; };
    // A last line is a footer, unless the first cannot be a header.
    const bool begins_table = below.empty() ? row.after_gap && is_preamble(top) && widest > 0
                                            : (row.after_gap && is_wider(below.front())) ||
                                                  std::ranges::count_if(below, is_wider) * 2 > std::ssize(below);
    if (begins_table) start = index;
  }
  return start;
}

std::size_t TableHead::header_among_comments() const {
  const auto& next = rows[comments_];
  const auto fits = [&](const Row& row) { return row.keys.size() == next.keys.size() || row.width() == next.width(); };
  const auto is_prose = [](const Row& row) { return row.text.starts_with("# ") || row.text.starts_with("##"); };
  auto header = comments_ - 1;
  const bool is_above_numbers = comments_ + 1 < rows.size() && is_number(rows[comments_ + 1].keys.front());
  if (std::ranges::none_of(next.keys, is_number) && (is_prose(rows[header]) || is_above_numbers)) return comments_;
  if (!fits(rows[header])) return has_word(next) ? comments_ : header;
  // The first records may begin with # too.
  while (header > 0 && !is_prose(rows[header]) && !is_prose(rows[header - 1]) && fits(rows[header - 1])) --header;
  return header;
}

std::size_t TableHead::find_header(std::string_view name, std::span<const std::string> likely_names) const {
  auto usual = start_of_table();
  if (usual == comments_ && comments_ > 0) usual = header_among_comments();
  const auto has_name = [&](std::size_t row) {
    const Columns columns(rows[row].keys, "");
    if (!name.empty()) return columns.has(name);
    return std::ranges::any_of(likely_names, [&](const auto& each) { return !is_number(each) && columns.has(each); });
  };
  if (is_number(std::string(name)) || has_name(usual)) return usual;
  std::size_t widest = 0;
  for (auto row = comments_; row < std::min(rows.size(), comments_ + most_titles); ++row) {
    // A row that is no wider than those above it is data, which may happen to hold the word.
    const bool stands_out = row == comments_ || rows[row].width() > widest ||
                            (!name.empty() && (rows[row].after_gap || rows[row].keys.size() == 1 ||
                                               rows[row].width() > rows[row - 1].width()));
    // A likely name may be only an id, and the line that has it the first record.
    if (stands_out && has_name(row) && (!name.empty() || row < usual || is_preamble(rows[usual]))) return row;
    widest = std::max(widest, rows[row].width());
  }
  return comments_ > 0 && has_name(comments_ - 1) ? comments_ - 1 : usual;
}

std::uint64_t TableHead::skip_to(std::size_t row, Reader& text) const {
  auto offset = end_;
  if (row < rows.size()) offset = row == 0 ? rows[row].offset : rows[row - 1].offset + rows[row - 1].text.size();
  const auto lines = count_line_breaks(text.peek(offset).substr(0, offset));
  text.skip(offset);
  return lines;
}

}  // namespace brood::detail
