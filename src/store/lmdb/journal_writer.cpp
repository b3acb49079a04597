#include "store/lmdb/journal_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <random>

#include <brood/base/error.hpp>

#include "io/blocking_io.hpp"

namespace brood::detail {

JournalWriter::JournalWriter(const std::filesystem::path& folder, std::uint64_t oldest, bool is_durable)
    : folder_(folder), is_durable_(is_durable), journal_(folder, Journal::Role::writer) {
  auto& index = journal_.index();
  index.epoch = 0;
  for (auto& count : index.announced) count.store(0, std::memory_order_relaxed);
  for (auto& head : index.heads) head.store(0, std::memory_order_relaxed);
  for (const auto generation : {oldest, oldest + 1}) index.ends[generation % 2] = recover_end(generation);
  index.oldest = oldest;
  index.newest = index.ends[(oldest + 1) % 2] > start_of(oldest + 1) ? oldest + 1 : oldest;
  end_ = index.ends[index.newest % 2];
  JournalView(journal_).for_each([&](Position position, const Change& change) {
    index.heads[JournalIndex::bucket_of(change.key)].store(position, std::memory_order_relaxed);
  });
  // A host that was killed may have written an entry and not synced it. New files need their folders synced.
  for (const auto generation : {oldest, oldest + 1}) {
    if (is_durable && fdatasync(journal_.file_of(generation)) != 0) throw last_error("sync the store in", folder_);
  }
  if (is_durable) sync_folders(folder);
  index.epoch = std::uint64_t{std::random_device()()} + 1;
}

JournalWriter::~JournalWriter() {
  journal_.index().epoch = 0;
  if (unmerged_size() > 0) return;
  // Cutting the files short would crash a reader that is in the middle of one.
  for (const auto segment : {0U, 1U})
    fallocate(journal_.file_of(segment), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, segment_span);
}

// It ends at an entry of another generation, or at one that was cut short and so never acknowledged.
Position JournalWriter::recover_end(std::uint64_t generation) const {
  const auto file_size = lseek(journal_.file_of(generation), 0, SEEK_END);
  if (file_size < 0) throw last_error("read the store in", folder_);
  std::string_view rest(journal_.at(start_of(generation)),
                        std::min(static_cast<std::uint64_t>(file_size), segment_span - 1));
  auto end = start_of(generation);
  while (rest.size() >= sizeof(EntryHead)) {
    const auto head = head_at<EntryHead>(journal_.at(end));
    if (head.generation != generation || head.size > rest.size() - sizeof head) break;
    const auto entry = rest.substr(0, sizeof head + head.size);
    if (checksum_of_entry(entry) != head.checksum) break;
    rest.remove_prefix(entry.size());
    end += entry.size();
  }
  return end;
}

Change JournalWriter::unflushed_at(Position position) const {
  const char* bytes = entry_.view().data() + (position - end_);
  return {head_at<ChangeHead>(bytes), bytes};
}

void JournalWriter::add(std::string_view key, const Record& record) {
  if (!has_unflushed()) entry_.commit_to(entry_.room(sizeof(EntryHead)) + sizeof(EntryHead));
  const auto bucket = JournalIndex::bucket_of(key);
  auto& last = unflushed_heads_.try_emplace(bucket, journal_.index().heads[bucket].load()).first->second;
  // A busy key would otherwise make a long chain for the others in its bucket.
  const auto before = last >= end_ ? unflushed_at(last) : JournalView(journal_).change_at(last);
  const ChangeHead head{before && before->key == key ? before->previous : last, record.expiry,
                        static_cast<std::uint32_t>(key.size()),
                        record.value ? static_cast<std::int32_t>(record.value->size()) : -1};
  last = end_ + entry_.size();
  entry_.append({reinterpret_cast<const char*>(&head), sizeof head});
  entry_.append(key);
  entry_.append(record.value.value_or(""));
}

std::optional<Record> JournalWriter::find_unflushed(std::string_view key) const {
  const auto head = unflushed_heads_.find(JournalIndex::bucket_of(key));
  for (auto position = head == unflushed_heads_.end() ? 0 : head->second; position >= end_;) {
    const auto change = unflushed_at(position);
    if (change.key == key) return change.record;
    position = change.previous;
  }
  return std::nullopt;
}

void JournalWriter::flush() {
  if (!has_unflushed()) return;
  const auto end = end_ + entry_.size();
  write_entry();
  auto& index = journal_.index();
  index.ends[generation_at(end) % 2] = end_ = end;
  for (const auto& [bucket, position] : unflushed_heads_)
    index.heads[bucket].store(position, std::memory_order_release);
  discard_unflushed();
}

void JournalWriter::write_entry() {
  const auto generation = generation_at(end_);
  EntryHead head{0, generation, entry_.size() - sizeof head};
  std::memcpy(entry_.data(), &head, sizeof head);
  head.checksum = checksum_of_entry(entry_.view());
  std::memcpy(entry_.data(), &head, sizeof head);
  // So that recovery never takes an old value for the next entry.
  entry_.commit_to(std::fill_n(entry_.room(sizeof head), sizeof head, '\0'));

  const int file = journal_.file_of(generation);
  lseek(file, static_cast<off_t>(end_ % segment_span), SEEK_SET);
  write_all(file, entry_.view(), folder_);
  if (!is_durable_) return;
  // A sync takes longer when it has new blocks to record, so they are made many at a time, if there is room.
  constexpr std::size_t growth = std::size_t{512} << 10;
  if (auto& written = written_sizes_[generation % 2]; generation_size() > written)
    written = generation_size() + write_some(file, std::string(growth, '\0'));
  if (fdatasync(file) != 0) throw last_error("sync the store in", folder_);
}

void JournalWriter::discard_unflushed() noexcept {
  entry_.clear();
  unflushed_heads_.clear();
}

void JournalWriter::begin_generation() noexcept {
  auto& index = journal_.index();
  const auto generation = generation_at(end_) + 1;
  index.newest = generation;
  index.ends[generation % 2] = end_ = start_of(generation);
}

std::uint64_t JournalWriter::unmerged_size() const noexcept {
  const auto& index = journal_.index();
  const std::uint64_t oldest = index.oldest;
  return generation_size() + (oldest < generation_at(end_) ? index.ends[oldest % 2] % segment_span : 0);
}

}  // namespace brood::detail
