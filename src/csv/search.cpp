#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include <brood/base/cores.hpp>
#include <brood/base/error.hpp>
#include <brood/csv/search.hpp>

#include "base/scope_exit.hpp"
#include "base/text.hpp"
#include "core/blocking_call.hpp"
#include "csv/id_file.hpp"
#include "csv/parallel_pass.hpp"
#include "csv/suspicions.hpp"

namespace brood::csv {
namespace {

/// More would gain nothing over the speed of memory, and would break the promise of 64 MB.
constexpr unsigned most_threads = 16;
/// Room for any one character.
constexpr std::size_t smallest_chunk = 4;

void check_arguments(const std::vector<std::string>& paths, const Ids& ids, const SearchOptions& options) {
  const auto refuse = [&](std::string_view cause) {
    return Error(std::errc::invalid_argument, "cannot search", paths.empty() ? "" : paths.front(), cause);
  };
  if (paths.empty()) throw refuse("there is no file");
  if (std::ranges::count(paths, "-") + (ids.file == "-" ? 1 : 0) > 1)
    throw refuse("standard input cannot hold both the file and the ids, nor two files");
  if (options.first && options.invert) throw refuse("an inverted search cannot stop at the last id");
}

/// 0 unless all are regular files. One that is missing is refused now, and not after the others have been searched.
std::uint64_t total_size_of(std::span<const std::string> paths) {
  std::uint64_t total = 0;
  bool is_known = true;
  for (const auto& path : paths) {
    std::error_code failure;
    const auto size = path == "-" ? 0 : std::filesystem::file_size(path, failure);
    if (failure == std::errc::no_such_file_or_directory)
      throw Error(std::errc::no_such_file_or_directory, "cannot open", path);
    is_known &= path != "-" && !failure;
    total += size;
  }
  return is_known ? total : 0;
}

/// The search of one file.
struct FileSearch {
  FileSearch(const std::string& path, const SearchOptions& options, std::span<const std::string> likely_names)
      : table(path, options, likely_names) {}

  void prepare(const detail::IdSet& ids, std::size_t column, const SearchOptions& options) {
    const auto dialect = column == 0 ? table.dialect : table.head.dialect;
    selector.emplace(ids, dialect, options);
    if (!table.has_known_quotes) audit.emplace(table.head, dialect, table.width(), column, &ids);
    if (const auto* row = table.header()) {
      const bool has_ending = detail::is_line_break(row->text.back());
      selector->write_record(has_ending ? row->text : row->text + table.line_ending(), header);
    }
    pass.emplace(detail::ParallelPass::Plan{
        &table.file, &*selector, detail::Scanner(dialect, column, audit ? &*audit : nullptr), table.lines_before,
        table.line_ending(), std::clamp(options.chunk_size, smallest_chunk, detail::longest_record),
        std::min(options.threads > 0 ? options.threads : available_parallelism(), most_threads)});
  }

  detail::Table table;
  std::string header;
  std::optional<detail::Selector> selector;
  std::optional<detail::QuoteAudit> audit;
  std::optional<detail::ParallelPass> pass;
};

}  // namespace

struct Search::State {
  State(std::vector<std::string> files, const Ids& wanted, const SearchOptions& given)
      : paths(std::move(files)), column_name(given.column), encoding(given.encoding), options(given) {
    options.encoding = encoding;
    const auto later_size = total_size_of(std::span(paths).subspan(1));
    std::optional<detail::IdFile> id_file;
    if (!wanted.file.empty()) id_file.emplace(wanted);
    const auto likely_names = id_file ? id_file->first_keys() : std::span<const std::string>();
    current = open(paths.front(), likely_names);
    const auto first_size = current->table.file.file().size();
    total_bytes = first_size > 0 && (later_size > 0 || paths.size() == 1) ? first_size + later_size : 0;
    // The ids' header is read against the first file that has one of its own.
    while (current->table.head.rows.empty() && opened < paths.size()) current = open(paths[opened], likely_names);

    auto& table = current->table;
    auto column = named_column(table);
    for (const auto& value : wanted.values) ids.add(detail::trim(value));
    const auto columns = table.columns();
    if (id_file) {
      if (const auto named = id_file->read(columns, column, ids, notes)) column = named;
    }
    ids.seal();
    found.resize(ids.size());
    unfound = ids.size();
    if (!column && widest_row(table) > 1)
      notes.push_back(fmt::format("no column was named, so the first is searched: {}", columns.describe(0)));
    // The other files may have it in another place.
    const auto index = column.value_or(0);
    if (column_name.empty() && table.header() != nullptr) column_name = table.header()->keys.at(index);
    prepare(*current, index);
  }

  std::unique_ptr<FileSearch> open(const std::string& path, std::span<const std::string> likely_names = {}) {
    ++opened;
    options.column = column_name;
    auto search = std::make_unique<FileSearch>(path, options, likely_names);
    auto& table = search->table;
    if (table.head.rows.empty()) notes.push_back(table.name() + " is empty");
    if (table.first_record > 1)
      notes.push_back(
          fmt::format("the header of {} is taken to be line {}", table.name(), table.line_of(*table.header())));
    return search;
  }

  static std::size_t widest_row(const detail::Table& table) {
    std::size_t width = 0;
    for (const auto& row : table.head.rows) width = std::max(width, row.keys.size());
    return width;
  }

  std::optional<std::size_t> named_column(detail::Table& table) const {
    if (column_name.empty() || table.head.rows.empty()) return std::nullopt;
    return table.columns().require(column_name, widest_row(table));
  }

  void prepare(FileSearch& search, std::size_t column) {
    search.prepare(ids, column, options);
    suspicions.add_head(search.table, column, !options.skip);
  }

  std::uint64_t run(const Writer& write) {
    if (std::exchange(has_run, true))
      throw Error(std::errc::invalid_argument, "cannot search", paths.front(), "this search has run");
    std::vector<std::string> names;
    char delimiter = 0;
    do {
      auto& table = current->table;
      if (const auto* header = table.header()) {
        const bool is_same_form =
            options.format == SearchOptions::Format::json || delimiter == table.head.dialect.delimiter;
        const bool is_same = header->keys == names && is_same_form;
        if (!is_same && !current->header.empty()) write(current->header);
        if (!is_same && !names.empty() && !current->header.empty())
          notes.push_back(table.name() + " has another header, which is printed above its records");
        names = header->keys;
        delimiter = table.head.dialect.delimiter;
      }
      if (wants_more())
        current->pass.value().run([&](const detail::Selection& selection) { return take(selection, write); });
      suspicions.add_findings(current->pass.value().findings(), table.name());
    } while (wants_more() && opened < paths.size() && move_to_next_file());
    suspicions.judge(found, !wants_more(), options.invert);
    return selected;
  }

  /// False if the search has been stopped.
  bool move_to_next_file() {
    auto next = open(paths[opened]);
    prepare(*next, named_column(next->table).value_or(0));
    const std::scoped_lock lock(moving);
    bytes_before += current->table.file.file().bytes_read();
    current = std::move(next);
    return !is_stopped;
  }

  void stop() {
    const std::scoped_lock lock(moving);
    is_stopped = true;
    current->pass.value().stop();
  }

  [[nodiscard]] bool wants_more() const noexcept { return unfound > 0 || !options.first; }

  bool take(const detail::Selection& selection, const Writer& write) {
    std::string_view output = selection.output;
    auto count = selection.selected;
    for (std::size_t index = 0; index < selection.matches.size() && unfound > 0; ++index) {
      const auto [id, output_size] = selection.matches[index];
      if (found[id]) continue;
      found[id] = true;
      --unfound;
      if (wants_more()) continue;
      output = output.substr(0, output_size);
      count = index + 1;
    }
    selected += count;
    if (!output.empty()) write(output);
    return wants_more();
  }

  std::vector<std::string> paths;
  std::size_t opened = 0;
  std::string column_name;
  std::string encoding;
  SearchOptions options;
  detail::IdSet ids;
  std::vector<std::string> notes;
  detail::Suspicions suspicions{ids, notes};
  std::vector<bool> found;
  std::size_t unfound = 0;
  std::uint64_t selected = 0;
  bool has_run = false;
  std::uint64_t total_bytes = 0;

  /// For other threads than the one that runs it, which alone changes these.
  std::mutex moving;
  std::unique_ptr<FileSearch> current;
  std::uint64_t bytes_before = 0;
  bool is_stopped = false;
};

Search::Search(const std::vector<std::string>& paths, const Ids& ids, const SearchOptions& options) {
  check_arguments(paths, ids, options);
  state_ = std::make_shared<State>(paths, ids, options);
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
    state->stop();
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
  const std::scoped_lock lock(state_->moving);
  const auto bytes = state_->bytes_before + state_->current->table.file.file().bytes_read();
  return {state_->total_bytes > 0 ? std::min(bytes, state_->total_bytes) : bytes, state_->total_bytes};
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
