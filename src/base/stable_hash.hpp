#pragma once

#include "base/wtf8.hpp"

namespace brood::detail {

/// Quick on short texts, and the same in every build: the store's journal and folder depend on that.
[[nodiscard]] inline std::uint64_t stable_hash(std::string_view bytes) noexcept {
  std::uint64_t hash = bytes.size();
  for_each_word(bytes, [&](std::size_t, std::uint64_t word) {
    const auto product =
        __extension__ static_cast<unsigned __int128>(hash ^ word ^ 0x243F6A8885A308D3) * 0x9E3779B97F4A7C15;
    hash = static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
  });
  return hash;
}

}  // namespace brood::detail
