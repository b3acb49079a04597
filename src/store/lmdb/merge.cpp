#include "store/lmdb/merge.hpp"

#include <algorithm>
#include <span>
#include <vector>

namespace brood::detail {
namespace {

using lmdb::Transaction;

/// Of one transaction. LMDB holds each page that it changes in memory, and writes them all at once.
constexpr std::size_t changes_per_commit = 8192;

/// The last change to each key, in the order of the keys, so that no page is written twice. One that the next
/// generation has replaced may be left out.
std::vector<Position> last_changes(const Journal& journal, std::uint64_t generation) {
  struct Found {
    std::uint32_t key_start;
    std::uint32_t key_size;
    Position position;
  };
  std::vector<Found> found;
  // Copies, which are several times quicker to sort than keys that lie scattered among their values.
  std::string keys;
  const JournalView view(journal);
  for (Position position : journal.index().heads) {
    while (const auto change = view.change_at(position)) {
      if (generation_at(position) == generation) {
        found.push_back(
            {static_cast<std::uint32_t>(keys.size()), static_cast<std::uint32_t>(change->key.size()), position});
        keys.append(change->key);
      }
      position = change->previous;
    }
  }
  const auto key_of = [&](const Found& each) { return std::string_view(keys.data() + each.key_start, each.key_size); };
  std::ranges::sort(found, [&](const Found& left, const Found& right) {
    const auto order = key_of(left) <=> key_of(right);
    return std::is_eq(order) ? left.position > right.position : std::is_lt(order);
  });
  found.erase(std::ranges::unique(found, {}, key_of).begin(), found.end());
  std::vector<Position> positions(found.size());
  std::ranges::transform(found, positions.begin(), &Found::position);
  return positions;
}

void make_change(Transaction& transaction, const Change& change) {
  const std::string key(change.key);
  const auto old = find_record(transaction, key);
  const auto record = change.record.is_live() ? change.record : Record();
  if (old.expiry != record.expiry && old.expiry != 0) transaction.erase('e' + bytes_of_number(old.expiry) + key);
  if (old.expiry != record.expiry && record.expiry != 0)
    transaction.put('e' + bytes_of_number(record.expiry) + key, "");
  if (record.value) transaction.put('k' + key, bytes_of_number(record.expiry), *record.value);
  if (!record.value && old.value) transaction.erase('k' + key);
}

/// How many changes it has made.
std::size_t merge_generation(const Journal& journal, const lmdb::Environment& environment, std::uint64_t generation) {
  const auto positions = last_changes(journal, generation);
  std::span rest(positions);
  do {
    Transaction transaction(environment, Transaction::Mode::write);
    for (std::size_t count = 0; count < changes_per_commit && !rest.empty(); ++count, rest = rest.subspan(1)) {
      const char* bytes = journal.at(rest.front());
      make_change(transaction, {head_at<ChangeHead>(bytes), bytes});
    }
    if (rest.empty()) transaction.put("g", bytes_of_number(generation + 1));
    transaction.commit();
  } while (!rest.empty());
  journal.index().oldest = generation + 1;
  return positions.size();
}

/// One transaction's worth. Gives the next expiry, or 0.
std::uint64_t reclaim(const lmdb::Environment& environment) {
  Transaction transaction(environment, Transaction::Mode::write);
  const auto now = milliseconds_since_1970();
  std::vector<std::string> expired;
  std::uint64_t next = 0;
  transaction.scan("e", [&](std::string_view entry, std::string_view) {
    if (!entry.starts_with('e')) return false;
    const auto expiry = number_at(entry.substr(1));
    if (expiry > now || expired.size() == changes_per_commit) next = expiry;
    if (next == 0) expired.emplace_back(entry);
    return next == 0;
  });
  for (const auto& entry : expired) {
    transaction.erase(entry);
    transaction.erase('k' + entry.substr(1 + number_size));
  }
  transaction.commit();
  return next;
}

}  // namespace

std::uint64_t merge(const Journal& journal, const lmdb::Environment& environment) {
  environment.forget_dead_readers();
  const std::uint64_t oldest = journal.index().oldest;
  const auto changes = oldest < journal.index().newest ? merge_generation(journal, environment, oldest) : 0;
  // Enough to keep up with any rate of writes, and few enough that the next generation does not wait for long.
  const auto began = milliseconds_since_1970();
  auto next_expiry = reclaim(environment);
  for (auto rounds = changes / changes_per_commit + 8; rounds > 0 && next_expiry != 0 && next_expiry <= began; --rounds)
    next_expiry = reclaim(environment);
  return next_expiry;
}

}  // namespace brood::detail
