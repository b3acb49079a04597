#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "store/lmdb/store_files.hpp"
#include "store/packet.hpp"

namespace brood::detail {

/// For each key, roughly, the number of the last thing that wrote to it. It tells which reads must wait their turn
/// behind a write, so that all others can go straight to the database.
class WriteMarks {
 public:
  /// For one thread.
  WriteMarks();
  /// In a file of the folder, which every process of the store maps.
  explicit WriteMarks(const std::filesystem::path& folder);

  /// The numbers rise, from 1.
  void note(const Packet& write, std::uint64_t number) noexcept;
  /// Whether a write above that number may affect the read.
  [[nodiscard]] bool has_write_after(std::uint64_t number, const Packet& read) const noexcept;

  /// Counts a write that the host has received, for as long as the result lives. Only in a file.
  [[nodiscard]] std::shared_ptr<void> announce(std::string_view key) const;
  /// Whether such a write may be to this key.
  [[nodiscard]] bool is_announced(std::string_view key) const noexcept;
  /// For a new host, since one that was killed leaves its counts behind.
  void clear_announcements() noexcept;

  /// Tells all who have these marks that their database is written to no more, so that no read goes to it.
  void retire() noexcept;
  [[nodiscard]] bool is_retired() const noexcept;
  /// Forgets every write. For when nothing is left in the journal.
  void clear() noexcept;

  [[nodiscard]] bool is_in_place() const noexcept { return file_.is_in_place(); }

 private:
  [[nodiscard]] std::atomic<std::uint64_t>& mark_of(std::string_view key) const noexcept;

  PlacedFile file_;
  std::shared_ptr<void> memory_;
  /// The first is for all keys.
  std::span<std::atomic<std::uint64_t>> marks_;
  std::span<std::atomic<std::uint32_t>> announced_;
};

}  // namespace brood::detail
