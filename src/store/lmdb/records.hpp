#pragma once

#include <brood/core/timer.hpp>

#include "store/lmdb/lmdb.hpp"
#include "store/lmdb/write_marks.hpp"

// The store's format on disk, version 1: a folder with an LMDB database and its journal. One table holds three kinds
// of entry, told apart by their first byte:
//
//     "v"                   the version, "1"
//     "k" key               expiry, then the stored value
//     "e" expiry key        nothing: an index of the keys that expire
//
// An expiry is milliseconds since 1970, or 0 for never, in eight bytes with the highest first.

namespace brood::detail {

inline constexpr std::string_view store_format_version = "1";
inline constexpr std::size_t expiry_size = sizeof(std::uint64_t);

std::uint64_t milliseconds_since_1970() noexcept;
std::string bytes_of_expiry(std::uint64_t expiry);
std::uint64_t expiry_at(std::string_view bytes);

struct Record {
  explicit Record(std::string_view entry) : expiry(expiry_at(entry)), value(entry.substr(expiry_size)) {}

  [[nodiscard]] bool has_expired() const { return expiry != 0 && expiry <= milliseconds_since_1970(); }

  std::uint64_t expiry;
  std::string_view value;
};

/// Even one that has expired.
std::optional<Record> find_record(const lmdb::Transaction& transaction, const std::string& key);

/// For `get` and `list`.
Packet answer_read(const lmdb::Transaction& transaction, const Packet& read);

/// Reads the latest commit, and follows the database if its writer has to restore it. It belongs to one thread at a
/// time.
class RecordReader {
 public:
  explicit RecordReader(std::shared_ptr<const lmdb::Environment> environment);
  /// For a process that is not the host, from its answer to `Op::locate`.
  explicit RecordReader(const Packet& place);

  /// Nothing if the answer may be in the journal still, where only the writer can see it.
  std::optional<Packet> answer(const Packet& read);

  [[nodiscard]] WriteMarks& marks() noexcept { return source_->journaled; }

 private:
  struct Source {
    explicit Source(std::shared_ptr<const lmdb::Environment> opened);

    std::shared_ptr<const lmdb::Environment> environment;
    WriteMarks journaled;
    lmdb::Transaction transaction;
  };

  void reopen();

  std::unique_ptr<Source> source_;
  Clock::time_point next_reopening_;
};

}  // namespace brood::detail
