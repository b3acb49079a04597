#include "store/lmdb/records.hpp"

#include <endian.h>

#include <chrono>

#include <brood/value/json.hpp>

#include "base/scope_exit.hpp"

namespace brood::detail {
namespace {

std::shared_ptr<const lmdb::Environment> open_located(const Packet& place) {
  // LMDB would make new ones in the place of files that have been swept, and read those.
  const std::filesystem::path folder = place.key;
  if (!exists(folder / data_file_name) || !exists(folder / lock_file_name))
    throw Error(std::errc::no_such_file_or_directory, "read the store in", place.key);
  return std::make_shared<const lmdb::Environment>(folder, place.number, true);
}

}  // namespace

std::uint64_t milliseconds_since_1970() noexcept {
  return static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1));
}

std::string bytes_of_expiry(std::uint64_t expiry) {
  expiry = htobe64(expiry);
  return {reinterpret_cast<const char*>(&expiry), expiry_size};
}

std::uint64_t expiry_at(std::string_view bytes) {
  std::uint64_t expiry = 0;
  bytes.copy(reinterpret_cast<char*>(&expiry), expiry_size);
  return be64toh(expiry);
}

std::optional<Record> find_record(const lmdb::Transaction& transaction, const std::string& key) {
  const auto entry = transaction.get('k' + key);
  return entry ? std::optional(Record(*entry)) : std::nullopt;
}

Packet answer_read(const lmdb::Transaction& transaction, const Packet& read) {
  Packet answer;
  if (read.op == Op::get) {
    if (const auto record = find_record(transaction, read.key); record && !record->has_expired())
      answer.value = record->value;
    return answer;
  }
  const auto prefix = 'k' + read.key;
  auto& keys = answer.value.emplace();
  transaction.scan(prefix, [&](std::string_view key, std::string_view entry) {
    if (!key.starts_with(prefix)) return false;
    if (!Record(entry).has_expired()) keys.append(key.substr(1)).push_back('\0');
    return keys.size() <= longest_list;
  });
  if (keys.size() > longest_list)
    return packet_of(
        Error(std::errc::message_size, "list", to_json(read.key), "its keys take over 256 MiB; give a longer prefix"));
  return answer;
}

RecordReader::Source::Source(std::shared_ptr<const lmdb::Environment> opened)
    : environment(std::move(opened)),
      journaled(environment->folder()),
      transaction(*environment, lmdb::Transaction::Mode::read) {
  // Files that went just as they were being opened leave it with an empty database, or with another one's marks.
  if (!transaction.get("v") || !environment->is_in_place())
    throw Error(std::errc::no_such_file_or_directory, "read the store in", environment->folder().native());
  transaction.pause();
}

RecordReader::RecordReader(std::shared_ptr<const lmdb::Environment> environment)
    : source_(std::make_unique<Source>(std::move(environment))) {}

RecordReader::RecordReader(const Packet& place) : RecordReader(open_located(place)) {}

void RecordReader::reopen() {
  if (Clock::now() < next_reopening_) return;
  next_reopening_ = Clock::now() + std::chrono::milliseconds(100);
  const auto& old = *source_->environment;
  try {
    source_ = std::make_unique<Source>(std::make_shared<const lmdb::Environment>(old.folder(), old.max_size(), true));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the writer answers meanwhile.
  }
}

std::optional<Packet> RecordReader::answer(const Packet& read) {
  if (source_->journaled.is_retired()) reopen();
  auto& transaction = source_->transaction;
  transaction.resume();
  const ScopeExit let_go([&] { transaction.pause(); });
  if (source_->journaled.has_write_after(transaction.id(), read)) return std::nullopt;
  auto answer = answer_read(transaction, read);
  throw_if_error(answer);
  return answer;
}

}  // namespace brood::detail
