#pragma once

#include <vector>

#include "store/lmdb.hpp"
#include "store/packet.hpp"

// The store's format on disk, version 1. One table holds three kinds of entry, told apart by their first byte:
//
//     "v"                   the version, "1"
//     "k" key               expiry, then the stored value
//     "e" expiry key        nothing: an index of the keys that expire
//
// An expiry is milliseconds since 1970, or 0 for never, in eight bytes with the highest first.

namespace brood::detail {

std::uint64_t milliseconds_since_1970() noexcept;

/// Marks a new database with the format's version, and throws if an old one has another.
void claim_format(const lmdb::Environment& environment);

/// Answers `get` and `list` from the latest commit. It belongs to one thread at a time.
class RecordReader {
 public:
  explicit RecordReader(std::shared_ptr<const lmdb::Environment> environment);

  Packet answer(const Packet& read);

 private:
  std::shared_ptr<const lmdb::Environment> environment_;
  lmdb::Transaction transaction_;
};

struct Committed {
  /// For each request.
  std::vector<Packet> answers;
  /// When the next key is to be reclaimed, or 0.
  std::uint64_t next_expiry = 0;
};

/// Reclaims some expired keys and carries out the requests, as one transaction. It blocks until that is on disk.
Committed commit_requests(const lmdb::Environment& environment, const std::vector<Packet>& requests);

}  // namespace brood::detail
