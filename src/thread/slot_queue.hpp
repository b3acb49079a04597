#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include "base/cpu_hints.hpp"

namespace brood::detail {

/// An unbounded queue from one thread to one other, of slots whose size is chosen at run time. That lets
/// messages of any type be built in place, with the queue's code kept out of the public headers.
///
/// Whoever owns it must destroy what the slots hold.
class SlotQueue {
 public:
  SlotQueue(std::size_t slot_size, std::size_t alignment) noexcept
      : slot_size_(slot_size),
        alignment_(std::max(alignment, cache_line)),
        slots_per_block_(std::max<std::size_t>(4, 16384 / slot_size)) {}
  SlotQueue(const SlotQueue&) = delete;
  SlotQueue& operator=(const SlotQueue&) = delete;
  ~SlotQueue() {
    free(spare_.load());
    for (Block* block = head_.block != nullptr ? head_.block : first_; block != nullptr;)
      free(std::exchange(block, block->next));
  }

  // The producer:

  /// The next free slot, which stays the same until `push`.
  void* back() {
    if (tail_.block == nullptr || tail_.used == slots_per_block_) append_block();
    return slot(tail_);
  }
  void push() noexcept {
    ++tail_.used;
    pushed_.store(++tail_.count);
    if (tail_.used + 2 < slots_per_block_) prefetch_for_writing(static_cast<char*>(slot(tail_)) + (2 * slot_size_));
  }
  [[nodiscard]] std::uint64_t pushed_by_me() const noexcept { return tail_.count; }

  // The consumer:

  /// Null if the queue is empty.
  void* front() noexcept {
    if (head_.count == known_pushed_) known_pushed_ = pushed_.load();
    if (head_.count == known_pushed_) return nullptr;
    if (head_.block == nullptr) {
      head_.block = first_;
    } else if (head_.used == slots_per_block_) {
      free(spare_.exchange(std::exchange(head_.block, head_.block->next)));
      head_.used = 0;
    }
    return slot(head_);
  }
  /// After `front`: a slot further on, to be fetched while this one is used. Null if it is not known, or not near.
  [[nodiscard]] void* ahead(std::size_t distance) const noexcept {
    if (known() <= distance || head_.used + distance >= slots_per_block_) return nullptr;
    return static_cast<char*>(slot(head_)) + (distance * slot_size_);
  }

  /// How many `front` can give without looking at the producer's count.
  [[nodiscard]] std::uint64_t known() const noexcept { return known_pushed_ - head_.count; }
  void pop() noexcept {
    ++head_.used;
    ++head_.count;
  }
  [[nodiscard]] std::uint64_t popped_by_me() const noexcept { return head_.count; }

  // Anyone:

  [[nodiscard]] std::uint64_t pushed() const noexcept { return pushed_.load(); }

 private:
  struct Block {
    Block* next = nullptr;
  };
  struct Cursor {
    Block* block = nullptr;
    std::size_t used = 0;
    std::uint64_t count = 0;
  };

  [[nodiscard]] void* slot(const Cursor& cursor) const noexcept {
    return reinterpret_cast<char*>(cursor.block) + alignment_ + (cursor.used * slot_size_);
  }

  void append_block() {
    void* memory = spare_.exchange(nullptr);
    if (memory == nullptr)
      memory = ::operator new(alignment_ + (slots_per_block_ * slot_size_), std::align_val_t{alignment_});
    auto* block = new (memory) Block;
    (tail_.block != nullptr ? tail_.block->next : first_) = block;
    tail_.block = block;
    tail_.used = 0;
  }

  void free(Block* block) const noexcept {
    if (block != nullptr) ::operator delete(block, std::align_val_t{alignment_});
  }

  std::size_t slot_size_;
  std::size_t alignment_;
  std::size_t slots_per_block_;
  Block* first_ = nullptr;
  alignas(cache_line) std::atomic<Block*> spare_ = nullptr;
  alignas(cache_line) Cursor tail_;
  alignas(cache_line) std::atomic<std::uint64_t> pushed_ = 0;
  alignas(cache_line) Cursor head_;
  std::uint64_t known_pushed_ = 0;
};

}  // namespace brood::detail
