#pragma once

#include <optional>
#include <string>
#include <vector>

namespace brood::detail {

/// The names of a file's columns, and how a person may refer to one.
class Columns {
 public:
  Columns(std::vector<std::string> names, std::string file) noexcept
      : names_(std::move(names)), file_(std::move(file)) {}

  /// The one with that name, or else with the same letters and digits in any case: `customer_id` is `CustomerID`.
  /// Throws if several fit.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return !fitting(name).empty(); }

  /// By name, or by a number from 1. Throws, listing them all, if there is no such column.
  [[nodiscard]] std::size_t require(std::string_view name_or_number, std::size_t widest_row) const;

  /// `"id"`, or `column 3` if it has no name.
  [[nodiscard]] std::string describe(std::size_t column) const;

 private:
  [[nodiscard]] std::vector<std::size_t> fitting(std::string_view name) const;

  std::vector<std::string> names_;
  std::string file_;
};

}  // namespace brood::detail
