#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/stable_hash.hpp"

namespace brood::detail {

/// Different ids, numbered in the order they came. It is written out here so that a batch of lookups can prefetch,
/// and so that an id costs some 25 bytes besides its text.
class IdSet {
 public:
  static constexpr std::uint32_t none = UINT32_MAX;

  /// Add them all, then `seal` before any lookup.
  void add(std::string_view id);
  void seal();

  /// Each hash is `stable_hash`'s.

  void prefetch(std::uint64_t hash) const noexcept { __builtin_prefetch(&slots_[hash & mask_]); }
  [[nodiscard]] bool may_hold(std::uint64_t hash) const noexcept { return slots_[hash & mask_].id != none; }
  [[nodiscard]] std::uint32_t find(std::string_view id, std::uint64_t hash) const noexcept {
    return slots_[slot_for(id, hash)].id;
  }

  [[nodiscard]] std::uint32_t size() const noexcept { return static_cast<std::uint32_t>(starts_.size() - 1); }
  [[nodiscard]] std::string_view operator[](std::uint32_t id) const noexcept {
    return {text_.data() + starts_[id], starts_[id + 1] - starts_[id]};
  }

 private:
  struct Slot {
    std::uint32_t id = none;
    std::uint32_t tag = 0;
  };

  /// The one that holds it, or the empty one where it belongs.
  [[nodiscard]] std::size_t slot_for(std::string_view id, std::uint64_t hash) const noexcept {
    auto at = hash & mask_;
    while (slots_[at].id != none && (slots_[at].tag != hash >> 32U || (*this)[slots_[at].id] != id))
      at = (at + 1) & mask_;
    return at;
  }

  std::string text_;
  std::vector<std::size_t> starts_{0};
  std::vector<Slot> slots_;
  std::size_t mask_ = 0;
};

}  // namespace brood::detail
