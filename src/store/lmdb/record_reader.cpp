#include "store/lmdb/record_reader.hpp"

#include <map>

#include "base/scope_exit.hpp"

namespace brood::detail {
namespace {

std::shared_ptr<const lmdb::Environment> open_existing(const std::filesystem::path& folder, std::uint64_t max_size) {
  // LMDB would make new ones in the place of files that have been swept, and read those.
  if (!exists(folder / data_file_name) || !exists(folder / lock_file_name))
    throw Error(std::errc::no_such_file_or_directory, "read the store in", folder.native());
  return std::make_shared<const lmdb::Environment>(folder, max_size, true);
}

}  // namespace

Packet answer_about(const Record& record, Op op) {
  if (!record.is_live()) return {.number = Packet::no_key};
  Packet answer{.number = Packet::for_ever};
  if (op == Op::get) answer.value = record.value;
  if (record.expiry != 0)
    answer.number = std::max(static_cast<double>(record.expiry) - static_cast<double>(milliseconds_since_1970()), 0.0);
  return answer;
}

Packet answer_list(const JournalView& journal, const lmdb::Transaction& transaction, const Packet& request) {
  const auto& prefix = request.key;
  const auto& after = request.expected;
  const auto most = page_size_of(request);
  // The first keys, and whether each is live. Once it is full, it leaves out all that come after its last.
  std::map<std::string, bool, std::less<>> page;
  const auto is_wanted = [&](std::string_view key) {
    return key.starts_with(prefix) && (!after || key > *after) && (page.size() < most || key <= page.rbegin()->first);
  };
  const auto first = 'k' + prefix;
  transaction.scan(std::max(first, 'k' + after.value_or("")), [&](std::string_view key, std::string_view entry) {
    if (!key.starts_with(first)) return false;
    if (is_wanted(key.substr(1))) page.emplace_hint(page.end(), key.substr(1), Record::of(entry).is_live());
    return page.size() < most;
  });
  journal.for_each([&](Position, const Change& change) {
    if (is_wanted(change.key)) page[std::string(change.key)] = change.record.is_live();
    if (page.size() > most) page.erase(std::prev(page.end()));
  });

  Packet answer;
  auto& keys = answer.value.emplace();
  for (const auto& [key, is_live] : page) {
    if (is_live && is_internal_key(key) == is_internal_key(prefix)) keys.append(key, prefix.size()).push_back('\0');
  }
  if (page.size() == most) answer.expected = page.rbegin()->first;
  return answer;
}

RecordReader::Source::Source(std::shared_ptr<const lmdb::Environment> opened)
    : environment(std::move(opened)),
      journal(environment->folder(), Journal::Role::reader),
      transaction(*environment, lmdb::Transaction::Mode::read) {
  // Files that went just as they were being opened leave it with an empty database, or with another one's journal.
  if (!transaction.get("v") || !environment->is_in_place())
    throw Error(std::errc::no_such_file_or_directory, "read the store in", environment->folder().native());
  transaction.pause();
}

RecordReader::RecordReader(std::shared_ptr<const lmdb::Environment> environment)
    : source_(std::make_unique<Source>(std::move(environment))) {}

RecordReader::RecordReader(const Packet& place)
    : RecordReader(open_existing(place.key, static_cast<std::uint64_t>(place.number))) {}

bool RecordReader::reopen() {
  if (Clock::now() < next_reopening_) return false;
  next_reopening_ = Clock::now() + std::chrono::milliseconds(100);
  try {
    source_ = std::make_unique<Source>(open_existing(source_->environment->folder(), source_->environment->max_size()));
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::optional<Packet> RecordReader::answer(const Packet& read) {
  while (!source_->journal.is_retired() || reopen()) {
    const JournalView journal(source_->journal);
    auto& transaction = source_->transaction;
    transaction.resume();
    const ScopeExit let_go([&] { transaction.pause(); });
    const auto find = [&] {
      const auto changed = journal.find(read.key);
      return changed ? *changed : find_record(transaction, read.key);
    };
    auto answer = read.op == Op::list ? answer_list(journal, transaction, read) : answer_about(find(), read.op);
    if (journal.is_intact()) return answer;
  }
  return std::nullopt;
}

}  // namespace brood::detail
