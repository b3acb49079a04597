#pragma once

#include "base/text.hpp"

namespace brood::detail {

/// As one word for a POSIX shell.
inline std::string quoted_for_shell(std::string_view word) {
  const auto is_harmless = [](unsigned char letter) {
    return (letter < 0x80 && std::isalnum(letter) != 0) ||
           std::string_view("_-+.,/:@%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_harmless)) return std::string(word);
  return "'" + replace_all(word, "'", "'\\''") + "'";
}

}  // namespace brood::detail
