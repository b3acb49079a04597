#pragma once

#include <array>
#include <atomic>
#include <cstring>

#include "base/stable_hash.hpp"
#include "store/lmdb/records.hpp"

// The journal has two files, its segments. Generation N is written to segment N % 2, from its start, while generation
// N - 1 is merged into the database. A segment is a series of entries, each an `EntryHead` and changes. A change is a
// `ChangeHead`, the key and the value. Numbers have their lowest byte first.

namespace brood::detail {

/// A generation, from 1, times `segment_span`, plus an offset in its segment.
using Position = std::uint64_t;
inline constexpr std::uint64_t segment_span = std::uint64_t{1} << 28;

constexpr Position start_of(std::uint64_t generation) { return generation * segment_span; }
constexpr std::uint64_t generation_at(Position position) { return position / segment_span; }

struct EntryHead {
  /// Of the rest of the entry.
  std::uint64_t checksum;
  std::uint64_t generation;
  /// Of its changes.
  std::uint64_t size;
};

struct ChangeHead {
  /// An earlier change in the same bucket of the index, or 0. Only changes to this key may lie between.
  Position previous;
  std::uint64_t expiry;
  std::uint32_t key_size;
  /// -1 for a deletion.
  std::int32_t value_size;
};

template <class Head>
Head head_at(const char* bytes) noexcept {
  Head head;
  std::memcpy(&head, bytes, sizeof head);
  return head;
}

inline std::uint64_t checksum_of_entry(std::string_view entry) {
  return stable_hash(entry.substr(sizeof EntryHead::checksum));
}

struct Change {
  /// `bytes` is where `head` was read from.
  Change(const ChangeHead& head, const char* bytes)
      : previous(head.previous), key(bytes + sizeof head, head.key_size), record{.expiry = head.expiry} {
    if (head.value_size >= 0) record.value.emplace(key.end(), static_cast<std::size_t>(head.value_size));
  }

  [[nodiscard]] std::size_t size() const { return sizeof(ChangeHead) + key.size() + record.value.value_or("").size(); }

  Position previous;
  std::string_view key;
  Record record;
};

/// The file by which every process of the store finds a key in the journal. It shows only changes that are on disk,
/// and each host makes it anew from the segments.
struct JournalIndex {
  /// The chains on disk depend on it.
  static constexpr std::size_t bucket_count = std::size_t{1} << 18;
  static std::size_t bucket_of(std::string_view key) noexcept { return stable_hash(key) % bucket_count; }

  /// Differs each time that it is made. 0 while that is done, and once its database is written to no more.
  std::atomic<std::uint64_t> epoch;
  /// The first generation that has not been merged, and the one that is being written.
  std::atomic<std::uint64_t> oldest;
  std::atomic<std::uint64_t> newest;
  /// For each segment, where its last entry ends.
  alignas(64) std::array<std::atomic<Position>, 2> ends;
  /// By a hash of the key, how many writes the host has received and not yet made.
  alignas(64) std::array<std::atomic<std::uint32_t>, 16384> announced;
  /// For each bucket, its last change.
  std::array<std::atomic<Position>, bucket_count> heads;
};

}  // namespace brood::detail
