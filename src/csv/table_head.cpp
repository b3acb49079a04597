#include "csv/table_head.hpp"

#include <algorithm>
#include <map>

#include "csv/fields.hpp"
#include "csv/quotes.hpp"
#include "csv/record_joiner.hpp"

namespace brood::detail {
namespace {

using Rows = std::vector<TableHead::Row>;

constexpr std::size_t sampled_rows = 40;
constexpr std::size_t most_titles = 10;

/// Takes the rows that lie whole in the sample, from `at`.
Rows split_rows(std::string_view sample, std::size_t at, bool is_whole_file, char delimiter) {
  Rows rows;
  for (bool after_gap = false; at < sample.size() && rows.size() < sampled_rows;) {
    auto rest = sample.substr(at);
    for (bool more = true; more;) take_field(rest, delimiter, more);
    if ((rest.empty() || rest == "\r") && !is_whole_file) break;
    const auto end =
        sample.size() - rest.size() + (rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest.size(), 1));
    const auto text = sample.substr(at, end - at);
    TableHead::Row row{std::string(text), split_keys(text, delimiter), std::exchange(at, end), after_gap};
    after_gap = row.filled() == 0;
    if (!after_gap) rows.push_back(std::move(row));
  }
  return rows;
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
char likeliest_delimiter(std::string_view sample, bool is_whole_file) {
  std::tuple<double, double, std::size_t> best{0, 0, 1};
  char chosen = ',';
  for (const char candidate : {'\t', ';', '|', ','}) {
    if (sample.find(candidate) == std::string_view::npos) continue;
    const auto rows = split_rows(sample, 0, is_whole_file, candidate);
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

bool is_full_of_words(const TableHead::Row& row) {
  return std::ranges::none_of(
      row.keys, [](const auto& key) { return key.find_first_not_of("0123456789.,-+:/ ") == std::string::npos; });
}

}  // namespace

std::size_t TableHead::Row::filled() const {
  return keys.size() - static_cast<std::size_t>(std::ranges::count(keys, ""));
}

TableHead::TableHead(Reader& text, char given_delimiter) {
  constexpr std::string_view excel_hint = "sep=";
  for (std::size_t size = std::size_t{16} << 10; rows.size() < sampled_rows; size *= 4) {
    const auto sample = text.peek(size);
    const bool is_whole_file = sample.size() < size;
    const bool has_hint = sample.starts_with(excel_hint) && sample.find_first_of("\r\n") == excel_hint.size() + 1;
    delimiter = has_hint ? sample[excel_hint.size()] : given_delimiter;
    if (delimiter == 0) delimiter = likeliest_delimiter(sample, is_whole_file);
    end_ = has_hint ? excel_hint.size() + 1 : 0;
    rows = split_rows(sample, end_, is_whole_file, delimiter);
    if (is_whole_file || size >= (rows.empty() ? longest_record : std::size_t{1} << 20)) break;
  }
  if (!rows.empty()) end_ = rows.back().offset + rows.back().text.size();
}

std::size_t TableHead::titles() const {
  const auto width = usual_width(rows).second;
  const auto is_title = [&](const Row& row, const Row& next) {
    if (row.keys.front().empty()) return false;  // As above the index of a data frame.
    if (width == 1) return next.after_gap && row.keys.front().find(' ') != std::string::npos && is_full_of_words(next);
    if (row.filled() == 1) return true;
    return row.filled() < width && next.keys.size() == width && is_full_of_words(next) &&
           (next.after_gap || row.filled() * 2 <= width);
  };
  std::size_t count = 0;
  while (count + 1 < rows.size() && is_title(rows[count], rows[count + 1])) ++count;
  // So many are the table itself.
  return count > most_titles || (width > 1 && count > 0 && rows[count].filled() == 1) ? 0 : count;
}

std::uint64_t TableHead::skip_to(std::size_t row, Reader& text) const {
  auto offset = end_;
  if (row < rows.size()) offset = row == 0 ? rows[row].offset : rows[row - 1].offset + rows[row - 1].text.size();
  const auto lines = count_line_breaks(text.peek(offset).substr(0, offset));
  text.skip(offset);
  return lines;
}

}  // namespace brood::detail
