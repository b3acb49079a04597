#include <fmt/core.h>

#include <algorithm>

#include <brood/base/cores.hpp>
#include <brood/base/error.hpp>
#include <brood/csv/search.hpp>

#include "base/scope_exit.hpp"
#include "base/text.hpp"
#include "base/wtf8.hpp"
#include "core/blocking_call.hpp"
#include "csv/id_file.hpp"
#include "csv/parallel_pass.hpp"
#include "csv/quotes.hpp"
#include "csv/table_head.hpp"

namespace brood::csv {
namespace {

/// More would gain nothing over the speed of memory, and would break the promise of 64 MB.
constexpr unsigned most_threads = 16;
/// Room for any one character.
constexpr std::size_t smallest_chunk = 4;

/// The first row below any titles, or else one near the top that has the wanted column.
std::size_t find_header(const detail::TableHead& head, std::string_view column) {
  const auto usual = head.titles();
  const auto has_column = [&](std::size_t row) { return detail::Columns(head.rows[row].keys, "").has(column); };
  if (column.find_first_not_of("0123456789") == std::string_view::npos || has_column(usual)) return usual;
  for (std::size_t row = 0; row < std::min<std::size_t>(head.rows.size(), 10); ++row) {
    // A row that is no wider than the one above it is data, which may happen to hold the word.
    const bool stands_out = row == 0 || head.rows[row].after_gap ||
                            head.rows[row].filled() > head.rows[row - 1].filled() || head.rows[row].keys.size() == 1;
    if (stands_out && has_column(row)) return row;
  }
  return usual;
}

std::string ending_of(std::string_view record) {
  if (record.ends_with("\r\n")) return "\r\n";
  return record.ends_with('\r') ? "\r" : "\n";
}

void check_arguments(const std::string& path, const Ids& ids, const SearchOptions& options) {
  const auto refuse = [&](std::string_view cause) {
    return Error(std::errc::invalid_argument, "cannot search", path, cause);
  };
  if (path == "-" && ids.file == "-") throw refuse("standard input cannot hold both the file and the ids");
  if (options.first && options.invert) throw refuse("an inverted search cannot stop at the last id");
  if (std::string_view("\"\r\n").find(options.delimiter) != std::string_view::npos)
    throw refuse("a quote or a line break cannot be the delimiter");
}

}  // namespace

struct Search::State {
  State(const std::string& path, const Ids& wanted, const SearchOptions& options)
      : file(path), stops_early(options.first) {
    const detail::TableHead head(file.text(), options.delimiter);
    const auto& name = file.text().name();
    if (head.rows.empty()) notes.push_back(name + " is empty");
    if (!std::ranges::all_of(head.rows, detail::is_utf8, &detail::TableHead::Row::text))
      notes.push_back(name +
                      " is not UTF-8, so ids match only byte for byte, and JSON cannot show its other letters; convert "
                      "it with iconv");
    const bool has_header = options.has_header && !head.rows.empty();
    const auto header_row = has_header ? find_header(head, options.column) : 0;
    const auto lines = head.skip_to(has_header ? header_row + 1 : 0, file.text());
    if (header_row > 0)
      notes.push_back(fmt::format("the header of {} is taken to be line {}", name, std::max<std::uint64_t>(lines, 2)));
    const detail::Columns columns(has_header ? head.rows[header_row].keys : std::vector<std::string>(), name);
    const auto column = choose_column(head, columns, wanted, options.column);
    const bool is_guessed = has_header && column == 0 && options.delimiter == 0;
    const char delimiter = is_guessed ? head.delimiter_below(header_row) : head.delimiter;
    selector.emplace(ids, delimiter, options);
    const auto ending = ending_of(head.rows.empty() ? "" : head.rows[header_row].text);
    if (has_header) {
      const auto& text = head.rows[header_row].text;
      // One that ends inside quotes has swallowed the file.
      detail::RecordJoiner check(detail::Scanner(delimiter, 0), name, lines - detail::count_line_breaks(text));
      const detail::CellVisitor keep = [&](std::string_view record, auto cells) {
        if (!cells.empty()) selector->write_record(record, header);
      };
      check.feed(text, keep);
      check.finish(ending, keep);
    }
    const auto threads = std::min(options.threads > 0 ? options.threads : available_parallelism(), most_threads);
    pass.emplace(detail::ParallelPass::Plan{&file, &*selector, delimiter, column, lines, ending,
                                            std::clamp(options.chunk_size, smallest_chunk, detail::longest_record),
                                            threads});
  }

  /// Reads the ids too, since their header has a say.
  std::size_t choose_column(const detail::TableHead& head, const detail::Columns& columns, const Ids& wanted,
                            std::string_view asked) {
    std::size_t width = 0;
    for (const auto& row : head.rows) width = std::max(width, row.keys.size());
    std::optional<std::size_t> column;
    if (!asked.empty() && width > 0) column = columns.require(asked, width);
    for (const auto& value : wanted.values) ids.add(detail::trim(value));
    if (!wanted.file.empty()) {
      if (const auto named = detail::read_id_file(wanted.file, columns, column, ids, notes)) column = named;
    }
    ids.seal();
    found.resize(ids.size());
    unfound = ids.size();
    if (!column && width > 1)
      notes.push_back(fmt::format("no column was named, so the first is searched: {}", columns.describe(0)));
    return column.value_or(0);
  }

  std::uint64_t run(const Writer& write) {
    if (std::exchange(has_run, true))
      throw Error(std::errc::invalid_argument, "cannot search", file.text().name(), "this search has run");
    if (!header.empty()) write(header);
    if (!stops_early || unfound > 0)
      pass->run([&](const detail::Selection& selection) { return take(selection, write); });
    return selected;
  }

  bool take(const detail::Selection& selection, const Writer& write) {
    std::string_view output = selection.output;
    auto count = selection.selected;
    for (std::size_t index = 0; index < selection.matches.size() && unfound > 0; ++index) {
      const auto [id, output_size] = selection.matches[index];
      if (found[id]) continue;
      found[id] = true;
      if (--unfound > 0 || !stops_early) continue;
      output = output.substr(0, output_size);
      count = index + 1;
    }
    selected += count;
    if (!output.empty()) write(output);
    return unfound > 0 || !stops_early;
  }

  detail::TextFile file;
  detail::IdSet ids;
  std::vector<std::string> notes;
  std::string header;
  std::optional<detail::Selector> selector;
  std::optional<detail::ParallelPass> pass;
  std::vector<bool> found;
  std::size_t unfound = 0;
  std::uint64_t selected = 0;
  bool stops_early;
  bool has_run = false;
};

Search::Search(const std::string& path, const Ids& ids, const SearchOptions& options) {
  check_arguments(path, ids, options);
  state_ = std::make_shared<State>(path, ids, options);
}

const std::vector<std::string>& Search::notes() const noexcept { return state_->notes; }

std::uint64_t Search::run_sync(const Writer& write) const { return state_->run(write); }

Task<std::uint64_t> Search::run_off_loop(std::shared_ptr<State> state, Writer write) {
  // The writer may refer to the caller's frame, so it is called only while this one lives.
  struct Gate {
    std::mutex mutex;
    const Writer* write = nullptr;
  };
  const auto gate = std::make_shared<Gate>();
  gate->write = &write;
  const detail::ScopeExit close([&] {
    state->pass->stop();
    const std::scoped_lock lock(gate->mutex);
    gate->write = nullptr;
  });
  auto searching = detail::call_blocking([state, gate] {
    return state->run([&](std::string_view text) {
      if (const std::scoped_lock lock(gate->mutex); gate->write != nullptr) (*gate->write)(text);
    });
  });
  co_return co_await searching;
}

SearchProgress Search::progress() const noexcept {
  const auto& file = state_->file.file();
  return {file.size() > 0 ? std::min(file.bytes_read(), file.size()) : file.bytes_read(), file.size()};
}

std::size_t Search::id_count() const noexcept { return state_->ids.size(); }

std::vector<std::string_view> Search::missing() const {
  std::vector<std::string_view> missing;
  missing.reserve(state_->unfound);
  for (std::uint32_t id = 0; id < state_->ids.size(); ++id) {
    if (!state_->found[id]) missing.push_back(state_->ids[id]);
  }
  return missing;
}

}  // namespace brood::csv
