#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <span>
#include <string_view>

#include <brood/base/error.hpp>

#include "base/cpu_hints.hpp"

namespace brood::detail {

/// Bytes on their way from one process to another, in memory that both map. Zeroed memory is an empty ring.
struct Ring {
  static constexpr std::size_t capacity = std::size_t{256} << 10;

  /// Counts of all bytes ever. Each has a cache line of its own, so that only its owner dirties it.
  alignas(128) std::atomic<std::uint64_t> written;
  alignas(128) std::atomic<std::uint64_t> read;
  /// Set by an end that is about to sleep, and cleared by the one that wakes it.
  alignas(128) std::atomic<bool> reader_sleeps;
  std::atomic<bool> writer_sleeps;
  alignas(128) std::array<char, capacity> bytes;
};

/// Neither end trusts the other's count: a peer may have crashed after scribbling on it.
inline std::size_t checked_fill(std::uint64_t written, std::uint64_t read) {
  if (written - read > Ring::capacity)
    throw Error(std::errc::protocol_error, "use", "a channel", "the peer has corrupted its shared memory");
  return written - read;
}

/// Whether the caller must ring the bell.
inline bool claim_sleeper(std::atomic<bool>& sleeps) noexcept { return sleeps.load() && sleeps.exchange(false); }

class RingWriter {
 public:
  explicit RingWriter(Ring& ring) noexcept : ring_(&ring) {}

  /// Copies what fits. The reader sees it only when all of that is in place.
  std::size_t write(std::string_view bytes) {
    // The reader's count is fetched only when the remembered one leaves too little room.
    if (Ring::capacity - (written_ - known_read_) < bytes.size()) known_read_ = ring_->read.load();
    const auto count = std::min(bytes.size(), Ring::capacity - checked_fill(written_, known_read_));
    const auto offset = written_ % Ring::capacity;
    const auto before_wrap = std::min(count, Ring::capacity - offset);
    std::memcpy(ring_->bytes.data() + offset, bytes.data(), before_wrap);
    if (count > before_wrap) std::memcpy(ring_->bytes.data(), bytes.data() + before_wrap, count - before_wrap);
    ring_->written.store(written_ += count);
    // That store waits for the lines just written, which the reader's core still holds from the last lap.
    for (const std::size_t ahead : {256U, 320U})
      prefetch_for_writing(&ring_->bytes[(written_ + ahead) % Ring::capacity]);
    return count;
  }

  [[nodiscard]] bool has_room() const noexcept { return written_ - ring_->read.load() != Ring::capacity; }
  [[nodiscard]] Ring& ring() const noexcept { return *ring_; }

 private:
  Ring* ring_;
  std::uint64_t written_ = 0;
  std::uint64_t known_read_ = 0;
};

class RingReader {
 public:
  explicit RingReader(Ring& ring) noexcept : ring_(&ring) {}

  std::size_t read(std::span<char> buffer) {
    const auto count = std::min(buffer.size(), checked_fill(ring_->written.load(), read_));
    if (count == 0) return 0;
    const auto offset = read_ % Ring::capacity;
    const auto before_wrap = std::min(count, Ring::capacity - offset);
    std::memcpy(buffer.data(), ring_->bytes.data() + offset, before_wrap);
    if (count > before_wrap) std::memcpy(buffer.data() + before_wrap, ring_->bytes.data(), count - before_wrap);
    ring_->read.store(read_ += count);
    return count;
  }

  [[nodiscard]] bool has_bytes() const noexcept { return ring_->written.load() != read_; }
  [[nodiscard]] Ring& ring() const noexcept { return *ring_; }

 private:
  Ring* ring_;
  std::uint64_t read_ = 0;
};

}  // namespace brood::detail
