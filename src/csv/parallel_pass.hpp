#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "csv/record_joiner.hpp"
#include "csv/selector.hpp"
#include "csv/text_file.hpp"

namespace brood::detail {

/// Has threads scan a file's chunks side by side, each from a guess at where its first record starts. The chunks
/// are then joined in order, which checks each guess: one that was wrong is scanned again from the true start.
class ParallelPass {
 public:
  struct Plan {
    TextFile* file;
    const Selector* selector;
    /// Each thread has a copy.
    Scanner scanner;
    std::uint64_t lines_before;
    /// For a last record that has none.
    std::string line_ending;
    std::size_t chunk_size;
    unsigned threads;
  };

  /// Gets the selections in file order, and says whether to go on.
  using Consumer = Function<bool(const Selection&)>;

  explicit ParallelPass(Plan plan);

  void run(const Consumer& consume);
  /// From any thread.
  void stop() noexcept;
  /// After it has run.
  [[nodiscard]] const Findings& findings() const noexcept { return joiner_.findings(); }

 private:
  struct Chunk {
    std::vector<char> buffer;
    std::string_view text;
    std::uint64_t number = 0;
    /// The guess, and what came of scanning from there.
    std::optional<std::size_t> start;
    Scanned scanned;
    Selection selection;
    bool in_use = false;
  };
  /// A thread works on while earlier chunks of its own wait for their turn.
  using Chunks = std::array<Chunk, 3>;

  void work(Chunks& chunks) noexcept;
  Chunk* free_chunk(Chunks& chunks);
  bool read(Chunk& chunk);
  void hand_in(Chunk& chunk);
  bool join(const Chunk& chunk);
  bool deliver_joined();

  Plan plan_;
  const Consumer* consume_ = nullptr;
  std::uint64_t first_offset_;

  std::mutex reading_;
  std::uint64_t chunks_read_ = 0;
  bool at_end_ = false;

  std::mutex mutex_;
  std::condition_variable chunk_freed_;
  std::map<std::uint64_t, Chunk*> waiting_;
  std::uint64_t chunks_joined_ = 0;
  bool stopped_ = false;
  std::exception_ptr failure_;

  // For the one thread that is joining:
  RecordJoiner joiner_;
  Selection joined_;
  CellVisitor select_joined_;
};

}  // namespace brood::detail
