#pragma once

#include "store/lmdb/journal_format.hpp"

namespace brood::detail {

/// The journal's files, mapped. Any thread may read through it, with no lock.
class Journal {
 public:
  /// The writer makes the files if need be. A reader throws unless a writer has made the index ready.
  enum class Role : std::uint8_t { reader, writer };
  Journal(const std::filesystem::path& folder, Role role);

  /// Tells all who read the journal in that folder that its database is written to no more.
  static void retire(const std::filesystem::path& folder) noexcept;
  [[nodiscard]] bool is_retired() const noexcept { return role_ == Role::reader && index_->epoch != epoch_; }
  /// Whether its folder still holds the files that are open.
  [[nodiscard]] bool is_in_place() const noexcept;

  /// How many writes that may be to this key the host has received and not yet made. It keeps the index mapped.
  [[nodiscard]] std::shared_ptr<std::atomic<std::uint32_t>> announced_writes(std::string_view key) const noexcept {
    return {index_, &index_->announced[stable_hash(key) % index_->announced.size()]};
  }

  [[nodiscard]] JournalIndex& index() const noexcept { return *index_; }
  [[nodiscard]] int file_of(std::uint64_t generation) const noexcept { return segments_[generation % 2].file.get(); }
  [[nodiscard]] const char* at(Position position) const noexcept {
    return segments_[generation_at(position) % 2].bytes.get() + position % segment_span;
  }

 private:
  struct Segment {
    Fd file;
    PlacedFile place;
    std::shared_ptr<const char> bytes;
  };

  Role role_;
  PlacedFile index_place_;
  std::shared_ptr<JournalIndex> index_;
  std::uint64_t epoch_ = 0;
  std::array<Segment, 2> segments_;
};

/// The changes that a transaction of the database may lack, if it begins after this is made.
///
/// The writer waits for no reader, and may use a segment again under a slow one. So what has been read counts only if
/// the view `is_intact` afterwards. The writer's own always is, until it begins a generation.
class JournalView {
 public:
  explicit JournalView(const Journal& journal) noexcept : journal_(&journal), oldest_(journal.index().oldest) {}

  [[nodiscard]] bool is_intact() const noexcept;

  /// Nothing for one that has been merged, which ends a chain.
  [[nodiscard]] std::optional<Change> change_at(Position position) const;
  /// What the key's last change has left.
  [[nodiscard]] std::optional<Record> find(std::string_view key) const;
  /// Oldest first.
  void for_each(const Function<void(Position, const Change&)>& visit) const;

 private:
  const Journal* journal_;
  std::uint64_t oldest_;
};

}  // namespace brood::detail
