#pragma once

#include <cstdint>
#include <span>

#include "batch/inputs.hpp"

namespace brood::detail {

/// What one job's places are filled from.
struct JobValues {
  /// Every column of each of its inputs.
  std::span<const std::string> values;
  std::uint64_t number = 0;
  unsigned slot = 0;
};

/// Something in braces that a command has filled in for each job.
struct Place {
  enum class Kind : std::uint8_t { whole, without_extension, last_part, folder, stem, number, slot };

  /// The one that begins at that offset, if any.
  static std::optional<Place> at(std::string_view text, std::size_t offset, const InputColumns& columns);

  /// Whether it is filled with digits, and never from the input.
  [[nodiscard]] bool is_count() const noexcept { return kind >= Kind::number; }
  /// One word for each value that it stands for. Throws if the input lacks its column.
  [[nodiscard]] std::vector<std::string> words_for(const JobValues& job) const;

  std::string text;
  Kind kind;
  /// From 1, or from -1 at the end. 0 is all of them.
  std::int64_t column = 0;
};

}  // namespace brood::detail
