#pragma once

#include <brood/base/fd.hpp>

#include "base/byte_buffer.hpp"
#include "store/lmdb/lmdb.hpp"

namespace brood::detail {

/// Makes the changes of a transaction that is still open durable, with one short write. A commit writes a page for
/// nearly every key, so under load many groups share one.
///
/// The file is reused from its start by each transaction. An entry is a checksum of the rest (8 bytes), the
/// transaction's id (8), a size (4), and changes. A change is its key's size (4), its value's size or -1 (4), the
/// key and the value. Numbers have their lowest byte first.
class Journal {
 public:
  explicit Journal(const std::filesystem::path& folder);

  /// Moves to the file that is at its path now, made if need be. For between transactions.
  void reopen();

  /// Begins a transaction's journal, making again any changes that an earlier try at it had appended.
  void replay(lmdb::Transaction& transaction);

  /// Each makes a change, and notes it for the next entry.
  void put(std::string_view key, std::string_view head, std::string_view tail = {});
  void erase(std::string_view key);

  /// Blocks until the noted changes are on disk. False if there is no room for them.
  bool append();

  [[nodiscard]] bool is_empty() const noexcept { return end_ == 0; }
  [[nodiscard]] bool is_in_place() const noexcept { return FileId::at(path_) == id_; }

 private:
  void note(std::string_view key, std::int32_t size, std::string_view head, std::string_view tail);
  void begin_entry();

  std::filesystem::path path_;
  Fd file_;
  FileId id_;
  lmdb::Transaction* transaction_ = nullptr;
  std::size_t end_ = 0;
  ByteBuffer entry_;
  bool has_overflowed_ = false;
};

}  // namespace brood::detail
