#pragma once

#include <list>
#include <string>

#include "base/huge_pages.hpp"
#include "io/device.hpp"

namespace brood::detail {

/// Bytes, and the descriptors that travel with them, that a device has not taken yet.
class WriteQueue {
 public:
  void push(std::string_view bytes, Fd attached) {
    // Small writes share a chunk, so that a backlog leaves in few system calls.
    if (chunks_.empty() || attached || chunks_.back().bytes.size() + bytes.size() > chunk_size) {
      chunks_.emplace_back().attached = std::move(attached);
    }
    append_in_bulk(chunks_.back().bytes, bytes);
    size_ += bytes.size();
  }

  /// Writes until the queue is empty or the device is full.
  void flush_to(Device& device) {
    while (!chunks_.empty()) {
      auto& chunk = chunks_.front();
      const auto count = device.write(std::string_view(chunk.bytes).substr(chunk.sent), chunk.attached.get());
      if (!count) return;
      chunk.attached.close();
      chunk.sent += *count;
      size_ -= *count;
      if (chunk.sent == chunk.bytes.size()) chunks_.pop_front();
    }
  }

  void clear() noexcept {
    chunks_.clear();
    size_ = 0;
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

 private:
  struct Chunk {
    std::string bytes;
    std::size_t sent = 0;
    Fd attached;
  };
  static constexpr std::size_t chunk_size = std::size_t{256} << 10;

  std::list<Chunk> chunks_;
  std::size_t size_ = 0;
};

}  // namespace brood::detail
