#include "store/lmdb/version_1.hpp"

#include <brood/io/file.hpp>

#include "base/stable_hash.hpp"

namespace brood::detail::version_1 {
namespace {

struct [[gnu::packed]] EntryHead {
  /// Of the rest of the entry.
  std::uint64_t checksum;
  std::uint64_t transaction;
  std::uint32_t size;
};

struct ChangeHead {
  std::uint32_t key_size;
  /// -1 for a deletion.
  std::int32_t value_size;
};

void make_changes(std::string_view changes, lmdb::Transaction& transaction) {
  for (ChangeHead head{}; changes.copy(reinterpret_cast<char*>(&head), sizeof head) == sizeof head;) {
    const auto key = changes.substr(sizeof head, head.key_size);
    const auto value = changes.substr(sizeof head + key.size(), static_cast<std::size_t>(std::max(head.value_size, 0)));
    head.value_size < 0 ? transaction.erase(key) : transaction.put(key, value);
    changes.remove_prefix(sizeof head + key.size() + value.size());
  }
}

}  // namespace

void replay_journal(const std::filesystem::path& folder, lmdb::Transaction& transaction) {
  if (!exists(folder / "journal")) return;
  const auto journal = read_file_sync(folder / "journal");
  std::string_view rest = journal;
  // It ends at an entry of an earlier transaction, or at one that was cut short and so never acknowledged.
  for (EntryHead head{}; rest.copy(reinterpret_cast<char*>(&head), sizeof head) == sizeof head;) {
    const auto entry = rest.substr(0, sizeof head + head.size);
    if (head.transaction != transaction.id() || stable_hash(entry.substr(sizeof head.checksum)) != head.checksum) break;
    make_changes(entry.substr(sizeof head), transaction);
    rest.remove_prefix(entry.size());
  }
}

void remove_journal(const std::filesystem::path& folder) {
  for (const char* name : {"journal", "marks"}) std::filesystem::remove(folder / name);
}

}  // namespace brood::detail::version_1
