#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>
#include <string_view>
#include <utility>

#include "base/huge_pages.hpp"

namespace brood::detail {

/// A growing buffer that can be written in place. Unlike `std::string` it neither zeroes new room nor copies
/// when a large block grows, and its appends are inline.
class ByteBuffer {
 public:
  ByteBuffer() = default;
  ByteBuffer(const ByteBuffer&) = delete;
  ByteBuffer& operator=(const ByteBuffer&) = delete;
  ~ByteBuffer() { std::free(data_); }

  /// At least `count` writable bytes after the end. `commit` says how many were used.
  char* room(std::size_t count) {
    if (capacity_ - size_ < count) [[unlikely]]
      grow(count);
    return data_ + size_;
  }
  void commit(std::size_t count) noexcept { size_ += count; }
  void commit_to(const char* end) noexcept { size_ = static_cast<std::size_t>(end - data_); }

  void push(char byte) {
    *room(1) = byte;
    ++size_;
  }
  void append(std::string_view bytes) {
    std::copy_n(bytes.data(), bytes.size(), room(bytes.size()));
    size_ += bytes.size();
  }

  void drop_front(std::size_t count) noexcept {
    size_ -= count;
    if (size_ > 0 && count > 0) std::memmove(data_, data_ + count, size_);
  }

  /// Also gives back the memory that one huge message took.
  void clear() noexcept {
    size_ = 0;
    if (capacity_ > kept_capacity) {
      std::free(std::exchange(data_, nullptr));
      capacity_ = 0;
    }
  }

  [[nodiscard]] char* data() noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::string_view view() const noexcept { return {data_, size_}; }

 private:
  static constexpr std::size_t kept_capacity = std::size_t{4} << 20;

  [[gnu::noinline]] void grow(std::size_t count) {
    const auto capacity = std::max({size_ + count, capacity_ * 2, std::size_t{256}});
    void* data = std::realloc(data_, capacity);
    if (data == nullptr) throw std::bad_alloc();
    data_ = static_cast<char*>(data);
    capacity_ = capacity;
    ask_for_huge_pages(data_, capacity);
  }

  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace brood::detail
