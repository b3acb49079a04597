#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <utility>

// Null unless the program has AddressSanitizer, which it may though this library was built without.
extern "C" [[gnu::weak]] void address_sanitizer_init() asm("__asan_init");

namespace brood::detail {

/// Recycles coroutine frames by size. malloc's thread cache holds seven of a size; a loop has hundreds in flight.
class FramePool {
 public:
  FramePool() = default;
  FramePool(const FramePool&) = delete;
  FramePool& operator=(const FramePool&) = delete;
  ~FramePool() {
    for (auto& bin : bins_) {
      while (bin.first != nullptr) ::operator delete(std::exchange(bin.first, bin.first->next));
    }
  }

  static void* allocate_fresh(std::size_t size) { return ::operator new(bin_of(size) * grain); }

  void* allocate(std::size_t size) {
    const auto index = bin_of(size);
    if (index >= bins_.size() || bins_[index].first == nullptr) return allocate_fresh(size);
    auto& bin = bins_[index];
    --bin.count;
    return std::exchange(bin.first, bin.first->next);
  }

  void recycle(void* frame, std::size_t size) noexcept {
    const auto index = bin_of(size);
    // Recycling would hide a use after free.
    if (address_sanitizer_init != nullptr || index >= bins_.size() || bins_[index].count == most_per_bin) {
      ::operator delete(frame);
      return;
    }
    auto& bin = bins_[index];
    ++bin.count;
    bin.first = new (frame) Spare{bin.first};
  }

 private:
  struct Spare {
    Spare* next;
  };
  struct Bin {
    Spare* first = nullptr;
    std::size_t count = 0;
  };

  static constexpr std::size_t grain = 32;
  static constexpr std::size_t most_per_bin = 1024;
  static std::size_t bin_of(std::size_t size) { return (size + grain - 1) / grain; }

  std::array<Bin, 33> bins_{};
};

}  // namespace brood::detail
