#pragma once

#include <vector>

#include <brood/core/timer.hpp>

#include "store/lmdb/journal.hpp"
#include "store/lmdb/records.hpp"

namespace brood::detail {

struct Written {
  /// For each request, unless all have failed.
  std::vector<Packet> answers{};
  std::exception_ptr error{};
  /// When the next key is to be reclaimed, or 0.
  std::uint64_t next_expiry = 0;
  /// Whether it wants an empty group soon, if no other comes, to commit with.
  bool is_uncommitted = false;
};

/// Carries out groups of requests, on one thread. A small group is committed at once, so that readers go on finding
/// everything themselves. Large ones go to the journal, and share a commit.
class RecordWriter {
 public:
  RecordWriter(std::shared_ptr<const lmdb::Environment> environment, bool is_durable);
  RecordWriter(const RecordWriter&) = delete;
  RecordWriter& operator=(const RecordWriter&) = delete;
  ~RecordWriter();

  /// Also reclaims some expired keys. It blocks until all of that is on disk, where a restart will find it: files that
  /// have been deleted or replaced are put back first.
  Written write(const std::vector<Packet>& requests) noexcept;

 private:
  [[nodiscard]] bool is_misplaced() const noexcept;
  void put_back();
  void begin();
  void commit();
  void make_durable(const std::vector<Packet>& requests);

  std::shared_ptr<const lmdb::Environment> environment_;
  bool is_durable_;
  Journal journal_;
  WriteMarks journaled_;
  std::optional<lmdb::Transaction> transaction_;
  Clock::time_point began_;
  Clock::time_point readers_checked_;
};

}  // namespace brood::detail
