#include "store/lmdb/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <brood/base/error.hpp>

#include "base/stable_hash.hpp"
#include "io/blocking_io.hpp"

namespace brood::detail {
namespace {

/// This bounds the pages that one commit writes, and so how long it holds up the next group.
constexpr std::size_t journal_capacity = std::size_t{2} << 20;

struct [[gnu::packed]] EntryHead {
  std::uint64_t checksum;
  std::uint64_t transaction;
  std::uint32_t size;
};

struct ChangeHead {
  std::uint32_t key_size;
  std::int32_t value_size;
};

std::uint64_t checksum_of(std::string_view entry) { return stable_hash(entry.substr(sizeof(std::uint64_t))); }

void make_changes(std::string_view changes, lmdb::Transaction& transaction) {
  for (ChangeHead head{}; changes.copy(reinterpret_cast<char*>(&head), sizeof head) == sizeof head;) {
    const auto key = changes.substr(sizeof head, head.key_size);
    const auto value = changes.substr(sizeof head + key.size(), static_cast<std::size_t>(std::max(head.value_size, 0)));
    head.value_size < 0 ? transaction.erase(key) : transaction.put(key, value);
    changes.remove_prefix(sizeof head + key.size() + value.size());
  }
}

}  // namespace

Journal::Journal(const std::filesystem::path& folder) : path_(folder / journal_file_name) { reopen(); }

void Journal::reopen() {
  Fd file(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) throw last_error("open", path_.native());
  file_ = std::move(file);
  id_ = FileId::of(file_.get());
}

void Journal::replay(lmdb::Transaction& transaction) {
  transaction_ = &transaction;
  begin_entry();
  const auto read_at = [&](void* bytes, std::size_t size) {
    const auto count = pread(file_.get(), bytes, size, static_cast<off_t>(end_));
    if (count < 0) throw last_error("read", path_.native());
    return std::cmp_equal(count, size);
  };
  // It ends at an entry of an earlier transaction, or at one that was cut short and so never acknowledged.
  EntryHead head{};
  for (end_ = 0;
       read_at(&head, sizeof head) && head.transaction == transaction.id() && head.size <= journal_capacity;) {
    std::string entry(sizeof head + head.size, '\0');
    if (!read_at(entry.data(), entry.size()) || checksum_of(entry) != head.checksum) break;
    make_changes(std::string_view(entry).substr(sizeof head), transaction);
    end_ += entry.size();
  }
}

void Journal::begin_entry() {
  entry_.clear();
  entry_.commit_to(entry_.room(sizeof(EntryHead)) + sizeof(EntryHead));
  has_overflowed_ = false;
}

void Journal::put(std::string_view key, std::string_view head, std::string_view tail) {
  transaction_->put(key, head, tail);
  note(key, static_cast<std::int32_t>(head.size() + tail.size()), head, tail);
}

void Journal::erase(std::string_view key) {
  transaction_->erase(key);
  note(key, -1, {}, {});
}

void Journal::note(std::string_view key, std::int32_t size, std::string_view head, std::string_view tail) {
  const ChangeHead change{static_cast<std::uint32_t>(key.size()), size};
  has_overflowed_ |= end_ + entry_.size() + sizeof change + key.size() + head.size() + tail.size() > journal_capacity;
  if (has_overflowed_) return;
  for (const auto part : {std::string_view{reinterpret_cast<const char*>(&change), sizeof change}, key, head, tail})
    entry_.append(part);
}

bool Journal::append() {
  if (has_overflowed_) return false;
  if (entry_.size() == sizeof(EntryHead)) return true;
  EntryHead head{0, transaction_->id(), static_cast<std::uint32_t>(entry_.size() - sizeof head)};
  std::memcpy(entry_.data(), &head, sizeof head);
  head.checksum = checksum_of(entry_.view());
  std::memcpy(entry_.data(), &head, sizeof head);

  lseek(file_.get(), static_cast<off_t>(end_), SEEK_SET);
  write_all(file_.get(), entry_.view(), path_.native());
  if (fdatasync(file_.get()) != 0) throw last_error("sync", path_.native());
  end_ += entry_.size();
  begin_entry();
  return true;
}

}  // namespace brood::detail
