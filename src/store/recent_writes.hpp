#pragma once

#include <array>

#include "store/packet.hpp"

namespace brood::detail {

/// Tells which reads must wait their turn behind a write, so that all others can go straight to the database.
class RecentWrites {
 public:
  /// Serial numbers rise, from 1.
  void note(const Packet& write, std::uint64_t serial) noexcept { by_key_[bucket_of(write.key)] = latest_ = serial; }

  /// It may err on the side of waiting.
  [[nodiscard]] bool may_affect(const Packet& read, std::uint64_t oldest_unfinished) const noexcept {
    return latest_ >= oldest_unfinished && (read.op == Op::list || by_key_[bucket_of(read.key)] >= oldest_unfinished);
  }

 private:
  static constexpr std::size_t buckets = 1024;
  static std::size_t bucket_of(std::string_view key) noexcept { return std::hash<std::string_view>()(key) % buckets; }

  std::array<std::uint64_t, buckets> by_key_{};
  std::uint64_t latest_ = 0;
};

}  // namespace brood::detail
