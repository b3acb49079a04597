#include "store/lmdb/write_marks.hpp"

#include <sys/mman.h>

#include <limits>

#include "base/stable_hash.hpp"

namespace brood::detail {
namespace {

using Mark = std::atomic<std::uint64_t>;
constexpr std::size_t mark_count = 65536;
using Count = std::atomic<std::uint32_t>;
constexpr std::size_t announced_count = 16384;
constexpr std::size_t marks_size = mark_count * sizeof(Mark) + announced_count * sizeof(Count);
constexpr auto retired_mark = std::numeric_limits<std::uint64_t>::max();

std::shared_ptr<void> map_marks(int flags, int file) {
  void* memory = mmap(nullptr, marks_size, PROT_READ | PROT_WRITE, flags, file, 0);
  if (memory == MAP_FAILED) throw last_error("map", "the store's marks");
  return {memory, [](void* mapped) { munmap(mapped, marks_size); }};
}

}  // namespace

WriteMarks::WriteMarks()
    : memory_(map_marks(MAP_PRIVATE | MAP_ANONYMOUS, -1)), marks_(static_cast<Mark*>(memory_.get()), mark_count) {}

WriteMarks::WriteMarks(const std::filesystem::path& folder) {
  const auto path = folder / marks_file_name;
  const auto file = open_allocated(path, marks_size);
  file_ = {path, FileId::of(file.get())};
  memory_ = map_marks(MAP_SHARED, file.get());
  marks_ = {static_cast<Mark*>(memory_.get()), mark_count};
  announced_ = {reinterpret_cast<Count*>(marks_.data() + mark_count), announced_count};
}

Mark& WriteMarks::mark_of(std::string_view key) const noexcept {
  return marks_[1 + stable_hash(key) % (mark_count - 1)];
}

void WriteMarks::note(const Packet& write, std::uint64_t number) noexcept {
  marks_[0].store(number, std::memory_order_release);
  mark_of(write.key).store(number, std::memory_order_release);
}

bool WriteMarks::has_write_after(std::uint64_t number, const Packet& read) const noexcept {
  return marks_[0].load() > number && (read.op == Op::list || mark_of(read.key).load() > number);
}

std::shared_ptr<void> WriteMarks::announce(std::string_view key) const {
  auto& count = announced_[stable_hash(key) % announced_count];
  ++count;
  return {&count, [mapping = memory_](Count* own) { --*own; }};
}

bool WriteMarks::is_announced(std::string_view key) const noexcept {
  return announced_[stable_hash(key) % announced_count] != 0;
}

void WriteMarks::clear_announcements() noexcept {
  for (auto& count : announced_) {
    if (count != 0) count = 0;
  }
}

void WriteMarks::retire() noexcept {
  for (auto& mark : marks_) mark.store(retired_mark, std::memory_order_release);
}

bool WriteMarks::is_retired() const noexcept { return marks_[0].load() == retired_mark; }

void WriteMarks::clear() noexcept {
  for (auto& mark : marks_) mark.store(0, std::memory_order_release);
}

}  // namespace brood::detail
