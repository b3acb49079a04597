#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace brood::detail {

/// A command with places for an input.
class CommandTemplate {
 public:
  CommandTemplate(std::vector<std::string> words, bool shell);

  /// The program and its arguments.
  [[nodiscard]] std::vector<std::string> fill(std::string_view input, std::uint64_t number) const;
  /// As one would type it.
  [[nodiscard]] std::string describe(std::string_view input, std::uint64_t number) const;

  [[nodiscard]] bool uses(std::string_view place) const;
  /// Whether every job runs the same program.
  [[nodiscard]] bool has_fixed_program() const;

 private:
  /// With a shell, just its script.
  std::vector<std::string> words_;
  bool shell_;
};

}  // namespace brood::detail
