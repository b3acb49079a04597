#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <brood/base/function.hpp>
#include <brood/core/gcc12.hpp>
#include <brood/core/task.hpp>

namespace brood::csv {

/// What to look for: these values, and those in the file.
struct Ids {
  std::vector<std::string> values{};
  /// A bare list or an ordinary CSV. Its first line is a header only if it names a column of the searched file.
  std::string file{};
  /// Of that file, as `SearchOptions::encoding`.
  std::string encoding{};
};

struct SearchOptions {
  /// A name, or a number from 1. By default the column that the ids' header names, or else the first.
  std::string_view column{};
  /// By default whichever of comma, semicolon, tab and bar the file uses.
  char delimiter = 0;
  bool has_header = true;
  /// Selects the records that do not match.
  bool invert = false;
  /// Stops at the record where the last id is found.
  bool first = false;
  /// `count` gives no text at all, and `json` an array on a line for each record.
  enum class Format : std::uint8_t { csv, json, count } format = Format::csv;
  /// 0 is one for each usable core. At most 16 are used.
  unsigned threads = 0;
  /// How much a thread takes at once. The default suits a core's cache.
  std::size_t chunk_size = std::size_t{256} << 10;
  /// 0 for none. By default `"`; and unless this is given, a search fails where quotes that seem misread
  /// may have hidden an id.
  std::optional<char> quote{};
  /// Makes the character after it an ordinary one, as MySQL's backslash does.
  char escape = 0;
  /// How many lines are above the header. By default that is worked out.
  std::optional<std::uint64_t> skip{};
  /// A name that iconv knows, such as "windows-1252". By default UTF-8, or UTF-16 with a byte-order mark.
  std::string_view encoding{};
};

struct SearchProgress {
  std::uint64_t bytes = 0;
  /// 0 if it is not known. Both count the file as it is stored, compressed or not.
  std::uint64_t total_bytes = 0;
};

/// One pass over CSV files of any size, on every core, for the records that have one of the ids in a column.
/// Ids compare as text, after unquoting and trimming spaces. A file may be gzip, zstd or UTF-16.
class Search {
 public:
  /// Gets the header and then the selected records, as UTF-8, in file order. It is called on the search's threads,
  /// one call at a time, and the search waits for it. What it throws ends the search.
  using Writer = Function<void(std::string_view)>;

  /// Blocks while it reads the ids and the start of the first file. The path "-" is standard input. An unknown
  /// column is an `Error` that lists the real ones. Each file has its own header, which is written where it differs.
  Search(const std::vector<std::string>& paths, const Ids& ids, const SearchOptions& options = {});
  Search(std::initializer_list<std::string> paths, const Ids& ids, const SearchOptions& options = {})
      : Search(std::vector(paths), ids, options) {}
  Search(const std::string& path, const Ids& ids, const SearchOptions& options = {}) : Search({path}, ids, options) {}

  /// What it has assumed about the files, for a person to check. A run adds more, so do not read them during one.
  [[nodiscard]] const std::vector<std::string>& notes() const noexcept;

  /// Gives the number of selected records. It throws at its end if an id that it has not found may have been misread.
  /// It runs once. Cancelling it stops the threads; it waits only for a call of `write` that is under way.
  template <std::convertible_to<Writer> F>
  Task<std::uint64_t> run(F&& write) const {
    detail::refuse_what_gcc12_miscompiles<F>();
    return run_off_loop(state_, std::forward<F>(write));
  }
  std::uint64_t run_sync(const Writer& write) const;

  /// From any thread.
  [[nodiscard]] SearchProgress progress() const noexcept;

  /// Of different ids.
  [[nodiscard]] std::size_t id_count() const noexcept;
  /// After it has run: the ids that no record has, in the order they were given. They live as long as this does.
  [[nodiscard]] std::vector<std::string_view> missing() const;

 private:
  struct State;
  static Task<std::uint64_t> run_off_loop(std::shared_ptr<State> state, Writer write);

  std::shared_ptr<State> state_;
};

}  // namespace brood::csv
