#pragma once

#include <unordered_map>

#include "base/byte_buffer.hpp"
#include "store/lmdb/journal.hpp"

namespace brood::detail {

/// Gathers changes into an entry, and makes that durable with one short write. For one thread.
class JournalWriter {
 public:
  /// Recovers the generations from `oldest` on, and makes their index.
  JournalWriter(const std::filesystem::path& folder, std::uint64_t oldest, bool is_durable);
  JournalWriter(const JournalWriter&) = delete;
  JournalWriter& operator=(const JournalWriter&) = delete;
  /// Readers then go to the host. If all has been merged, the segments give back their disk space.
  ~JournalWriter();

  void add(std::string_view key, const Record& record);
  /// Among the changes that have not been flushed. It is good until the next `add`.
  [[nodiscard]] std::optional<Record> find_unflushed(std::string_view key) const;
  [[nodiscard]] bool has_unflushed() const noexcept { return entry_.size() > 0; }
  /// Blocks until they are on disk, and then shows them to readers.
  void flush();
  void discard_unflushed() noexcept;

  /// Only when all has been flushed, and the generation before this one has been merged.
  void begin_generation() noexcept;
  /// In bytes, with what is unflushed: of the newest generation, and of all that has not been merged.
  [[nodiscard]] std::uint64_t generation_size() const noexcept { return end_ % segment_span + entry_.size(); }
  [[nodiscard]] std::uint64_t unmerged_size() const noexcept;

  [[nodiscard]] const Journal& journal() const noexcept { return journal_; }

 private:
  [[nodiscard]] Position recover_end(std::uint64_t generation) const;
  [[nodiscard]] Change unflushed_at(Position position) const;
  void write_entry();

  std::string folder_;
  bool is_durable_;
  Journal journal_;
  Position end_ = 0;
  ByteBuffer entry_;
  std::unordered_map<std::size_t, Position> unflushed_heads_;
  /// How much of each segment is known to have its blocks.
  std::array<std::uint64_t, 2> written_sizes_{};
};

}  // namespace brood::detail
