#pragma once

#include <string>

#include <brood/base/fd.hpp>

namespace brood::detail {

/// Holds a job's output until its turn: in memory while it is small, and otherwise in a file that has no name.
class Spool {
 public:
  static constexpr std::size_t most_in_memory = std::size_t{128} << 10;
  void append(std::string_view bytes);
  /// The next piece. Empty at the end.
  std::string take();

  /// What holding it costs, in bytes of memory; a descriptor counts as many.
  [[nodiscard]] std::size_t weight() const noexcept { return file_ ? most_in_memory : memory_.capacity(); }

 private:
  std::string memory_;
  Fd file_;
  /// For errors, once there is a file.
  std::string subject_;
  bool is_rewound_ = false;
};

}  // namespace brood::detail
