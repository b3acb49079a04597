#include "store/lmdb/write_marks.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <brood/base/fd.hpp>

#include "base/stable_hash.hpp"

namespace brood::detail {
namespace {

using Mark = std::atomic<std::uint64_t>;
constexpr std::size_t mark_count = 65536;
constexpr std::size_t marks_size = mark_count * sizeof(Mark);

std::shared_ptr<void> map_marks(int flags, int file) {
  void* memory = mmap(nullptr, marks_size, PROT_READ | PROT_WRITE, flags, file, 0);
  if (memory == MAP_FAILED) throw last_error("map", "the store's marks");
  return {memory, [](void* mapped) { munmap(mapped, marks_size); }};
}

Fd open_marks(const std::filesystem::path& path) {
  Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  // With its blocks set aside, a full disk cannot turn a mark into SIGBUS.
  const int error = file ? posix_fallocate(file.get(), 0, marks_size) : errno;
  if (error != 0) throw Error(static_cast<std::errc>(error), "open", path.native());
  return file;
}

}  // namespace

WriteMarks::WriteMarks()
    : memory_(map_marks(MAP_PRIVATE | MAP_ANONYMOUS, -1)), marks_(static_cast<Mark*>(memory_.get()), mark_count) {}

WriteMarks::WriteMarks(const std::filesystem::path& folder)
    : memory_(map_marks(MAP_SHARED, open_marks(folder / "marks").get())),
      marks_(static_cast<Mark*>(memory_.get()), mark_count) {}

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

}  // namespace brood::detail
