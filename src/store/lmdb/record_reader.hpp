#pragma once

#include <brood/core/timer.hpp>

#include "store/lmdb/journal.hpp"
#include "store/packet.hpp"

namespace brood::detail {

/// For `get` and `ttl`.
Packet answer_about(const Record& record, Op op);
/// The transaction must have begun after the view was made.
Packet answer_list(const JournalView& journal, const lmdb::Transaction& transaction, const Packet& request);

/// Reads all that has been acknowledged, and follows the store if its writer has to restore it. It belongs to one
/// thread at a time.
class RecordReader {
 public:
  explicit RecordReader(std::shared_ptr<const lmdb::Environment> environment);
  /// For a process that is not the host, from its answer to `Op::locate`.
  explicit RecordReader(const Packet& place);

  /// Nothing if the writer must be asked, because these files are no longer the store's.
  std::optional<Packet> answer(const Packet& read);

  [[nodiscard]] const Journal& journal() const noexcept { return source_->journal; }

 private:
  struct Source {
    explicit Source(std::shared_ptr<const lmdb::Environment> opened);

    std::shared_ptr<const lmdb::Environment> environment;
    Journal journal;
    lmdb::Transaction transaction;
  };

  bool reopen();

  std::unique_ptr<Source> source_;
  Clock::time_point next_reopening_;
};

}  // namespace brood::detail
