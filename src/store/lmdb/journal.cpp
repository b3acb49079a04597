#include "store/lmdb/journal.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <brood/base/error.hpp>

namespace brood::detail {
namespace {

template <class T>
std::shared_ptr<T> map_shared(const Fd& file, std::size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | (std::is_const_v<T> ? 0 : PROT_WRITE), MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) throw last_error("map", "the store's journal");
  return {static_cast<T*>(memory), [memory, size](T*) { munmap(memory, size); }};
}

Fd open_journal_file(const std::filesystem::path& path, Journal::Role role, std::size_t least_size) {
  if (role == Journal::Role::writer) return open_allocated(path, least_size);
  Fd file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!file || std::cmp_less(lseek(file.get(), 0, SEEK_END), least_size)) throw last_error("open", path.native());
  return file;
}

}  // namespace

Journal::Journal(const std::filesystem::path& folder, Role role) : role_(role) {
  const auto index_file = open_journal_file(folder / index_file_name, role, sizeof(JournalIndex));
  index_place_ = {folder / index_file_name, FileId::of(index_file.get())};
  index_ = map_shared<JournalIndex>(index_file, sizeof(JournalIndex));
  epoch_ = index_->epoch;
  if (role == Role::reader && epoch_ == 0)
    throw Error(std::errc::no_such_file_or_directory, "read the store in", folder.native());
  for (std::size_t number = 0; number < segments_.size(); ++number) {
    const auto path = folder / segment_file_names[number];
    auto& [file, place, bytes] = segments_[number];
    file = open_journal_file(path, role, 0);
    place = {path, FileId::of(file.get())};
    bytes = map_shared<const char>(file, segment_span);
  }
}

void Journal::retire(const std::filesystem::path& folder) noexcept {
  const Fd file(open((folder / index_file_name).c_str(), O_WRONLY | O_CLOEXEC));
  const std::uint64_t epoch = 0;
  std::ignore = pwrite(file.get(), &epoch, sizeof epoch, offsetof(JournalIndex, epoch));
}

bool Journal::is_in_place() const noexcept {
  return index_place_.is_in_place() && segments_[0].place.is_in_place() && segments_[1].place.is_in_place();
}

bool JournalView::is_intact() const noexcept {
#ifndef __SANITIZE_THREAD__  // It knows no fences, and cannot see the kernel's writes to a segment either.
  std::atomic_thread_fence(std::memory_order_acquire);
#endif
  return journal_->index().newest <= oldest_ + 1 && !journal_->is_retired();
}

std::optional<Change> JournalView::change_at(Position position) const {
  if (position < start_of(oldest_)) return std::nullopt;
  const auto head = head_at<ChangeHead>(journal_->at(position));
  return is_intact() ? std::optional<Change>({head, journal_->at(position)}) : std::nullopt;
}

std::optional<Record> JournalView::find(std::string_view key) const {
  const auto& index = journal_->index();
  if (index.newest == oldest_ && index.ends[oldest_ % 2] == start_of(oldest_)) return std::nullopt;
  auto change = change_at(index.heads[JournalIndex::bucket_of(key)]);
  while (change && change->key != key) change = change_at(change->previous);
  return change ? std::optional(change->record) : std::nullopt;
}

void JournalView::for_each(const Function<void(Position, const Change&)>& visit) const {
  for (const auto generation : {oldest_, oldest_ + 1}) {
    const Position end = journal_->index().ends[generation % 2];
    for (auto position = start_of(generation); position < end && is_intact();) {
      const auto entry_end = position + sizeof(EntryHead) + head_at<EntryHead>(journal_->at(position)).size;
      for (position += sizeof(EntryHead); position < entry_end;) {
        const auto change = change_at(position);
        if (!change) return;
        visit(position, *change);
        position += change->size();
      }
    }
  }
}

}  // namespace brood::detail
