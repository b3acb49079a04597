#include "csv/reader.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <brood/base/error.hpp>

#include "io/blocking_io.hpp"

namespace brood::detail {

std::string_view Reader::peek(std::size_t size) {
  // Room is cleared before it is filled, which for a small file takes longer than the search.
  const auto step = std::clamp(size_hint(), std::uint64_t{4} << 10, std::uint64_t{64} << 10);
  if (peeked() < size) ahead_.erase(0, std::exchange(taken_, 0));
  for (std::size_t count = 1; peeked() < size && count > 0;) {
    const auto before = ahead_.size();
    ahead_.resize(before + step);
    count = fill(std::span(ahead_).subspan(before));
    ahead_.resize(before + count);
  }
  return std::string_view(ahead_).substr(taken_);
}

std::size_t Reader::read(std::span<char> buffer) {
  if (peeked() == 0) return fill(buffer);
  const auto count = ahead_.copy(buffer.data(), buffer.size(), taken_);
  skip(count);
  return count;
}

FileReader::FileReader(const std::string& path)
    : Reader(path == "-" ? "standard input" : path),
      file_(path == "-" ? Fd::copy_of(STDIN_FILENO) : Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY))) {
  struct stat status{};
  if (!file_ || fstat(file_.get(), &status) != 0) throw last_error("cannot open", name());
  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    size_ = static_cast<std::uint64_t>(status.st_size);
    offset_ = std::min(size_, static_cast<std::uint64_t>(lseek(file_.get(), 0, SEEK_CUR)));
    posix_fadvise(file_.get(), 0, 0, POSIX_FADV_SEQUENTIAL);
    return;
  }
  constexpr int roomy_pipe = 1 << 20;
  fcntl(file_.get(), F_SETPIPE_SZ, roomy_pipe);
  interruption_ = Fd(eventfd(0, EFD_CLOEXEC));
  if (!interruption_) throw last_error("cannot open", name());
}

// Not a mapping, which would count as memory and would crash if the file shrank. Copying into a buffer that stays in
// the core's cache costs no more than the page faults do.
void FileReader::read_at(std::uint64_t offset, std::span<char> buffer) {
  while (!buffer.empty()) {
    const auto count = pread(file_.get(), buffer.data(), buffer.size(), static_cast<off_t>(offset));
    if (count == 0) throw Error(std::errc::io_error, "cannot read", name(), "it has shrunk since the search began");
    if (count < 0 && errno != EINTR) throw last_error("cannot read", name());
    const auto taken = static_cast<std::size_t>(std::max(count, 0L));
    buffer = buffer.subspan(taken);
    offset += taken;
    bytes_read_.fetch_add(taken, std::memory_order_relaxed);
  }
}

void FileReader::interrupt() const noexcept {
  if (interruption_) eventfd_write(interruption_.get(), 1);
}

std::size_t FileReader::fill(std::span<char> buffer) {
  if (size_ > 0) {
    buffer = buffer.first(std::min<std::uint64_t>(buffer.size(), size_ - offset_));
    read_at(offset_, buffer);
    offset_ += buffer.size();
    return buffer.size();
  }
  std::array<pollfd, 2> sources{{{file_.get(), POLLIN, 0}, {interruption_.get(), POLLIN, 0}}};
  while (poll(sources.data(), sources.size(), -1) < 0 && errno == EINTR) {
  }
  if (sources[1].revents != 0) throw Error(std::errc::operation_canceled, "read", name());
  const auto count = read_some(file_.get(), buffer, name());
  offset_ += count;
  bytes_read_ += count;
  return count;
}

}  // namespace brood::detail
