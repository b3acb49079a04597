#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <string>

namespace brood::detail {

inline constexpr std::size_t huge_block = std::size_t{4} << 20;

/// For a fresh block that is about to be filled. Faulting in a large one page by page costs more than filling it.
inline void ask_for_huge_pages(char* block, std::size_t size) noexcept {
  const auto into_page = reinterpret_cast<std::uintptr_t>(block) % 4096;
  if (size >= huge_block) madvise(block - into_page, size + into_page, MADV_HUGEPAGE);
}

/// `append`, for text that may grow huge.
inline void append_in_bulk(std::string& text, std::string_view more) {
  const auto size = text.size() + more.size();
  if (size >= huge_block && size > text.capacity()) [[unlikely]] {
    std::string larger;
    // Room that is never touched costs nothing, and each move costs as much as filling it did.
    larger.reserve(std::max({size, text.size() * 2, std::min(text.size() * 8, std::size_t{1} << 30)}));
    ask_for_huge_pages(larger.data(), larger.capacity());
    text.swap(larger.append(text));
  }
  text.append(more);
}

}  // namespace brood::detail
