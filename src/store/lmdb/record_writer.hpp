#pragma once

#include <future>
#include <span>
#include <vector>

#include <brood/core/timer.hpp>

#include "store/lmdb/journal_writer.hpp"
#include "store/packet.hpp"

namespace brood::detail {

struct Written {
  /// For the first requests, unless all have failed. The others are to be given again.
  std::vector<Packet> answers{};
  std::exception_ptr error{};
};

/// Carries out groups of requests, on one thread. Each group is one entry of the journal. A commit of the database
/// writes a page for nearly every key, so that is left to another thread, which merges many groups at once.
class RecordWriter {
 public:
  RecordWriter(std::shared_ptr<const lmdb::Environment> environment, bool is_durable);
  RecordWriter(const RecordWriter&) = delete;
  RecordWriter& operator=(const RecordWriter&) = delete;
  /// Merges all, so that the database is whole by itself.
  ~RecordWriter();

  /// It blocks until the changes are on disk, where a restart will find them: files that have been deleted or
  /// replaced are put back first. An empty group, about once a second, lets it merge and reclaim while it is idle.
  Written write(std::span<const Packet> requests) noexcept;

 private:
  [[nodiscard]] bool is_misplaced() const noexcept;
  void put_back();
  void answer_some(std::span<const Packet> requests, std::vector<Packet>& answers);
  void begin_generation();
  void merge_if_due(bool is_idle) noexcept;
  void merge_all();

  std::shared_ptr<const lmdb::Environment> environment_;
  bool is_durable_;
  std::unique_ptr<JournalWriter> journal_;
  Clock::time_point generation_began_ = Clock::now();
  bool was_idle_ = false;
  /// 1 until the first merge has found out.
  std::uint64_t next_expiry_ = 1;
  /// Not before this does it merge only to reclaim, or after a failure.
  Clock::time_point next_retry_;
  /// Last, since it uses the others.
  std::future<std::uint64_t> merging_;
};

}  // namespace brood::detail
