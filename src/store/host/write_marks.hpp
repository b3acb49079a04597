#pragma once

#include <vector>

#include "base/stable_hash.hpp"
#include "store/packet.hpp"

namespace brood::detail {

/// For each key, roughly, the number of the last thing that wrote to it. It tells which reads must wait their turn
/// behind a write, so that all others can go straight to the database.
class WriteMarks {
 public:
  /// The numbers rise, from 1.
  void note(const Packet& write, std::uint64_t number) {
    marks_.resize(mark_count);
    latest_ = marks_[stable_hash(write.key) % mark_count] = number;
  }

  /// Whether a write above that number may affect the read.
  [[nodiscard]] bool has_write_after(std::uint64_t number, const Packet& read) const noexcept {
    return latest_ > number && (read.op == Op::list || marks_[stable_hash(read.key) % mark_count] > number);
  }

 private:
  static constexpr std::size_t mark_count = 16384;

  std::vector<std::uint64_t> marks_;
  std::uint64_t latest_ = 0;
};

}  // namespace brood::detail
