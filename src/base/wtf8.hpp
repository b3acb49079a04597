#pragma once

// UTF-8 that may also hold lone surrogates, since JavaScript strings can. iconv and simdjson refuse those.

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace brood::detail {

inline constexpr char32_t replacement_character = 0xFFFD;

constexpr bool is_surrogate(char32_t point) { return (point & ~0x7FFU) == 0xD800; }
constexpr bool is_lead_surrogate(char32_t point) { return (point & ~0x3FFU) == 0xD800; }
constexpr bool is_trail_surrogate(char32_t point) { return (point & ~0x3FFU) == 0xDC00; }
constexpr char32_t join_surrogates(char32_t lead, char32_t trail) {
  return 0x10000 + ((lead & 0x3FFU) << 10) + (trail & 0x3FFU);
}

/// Calls `visit(offset, word)` for words that cover the text, the last overlapping the one before. Most text in
/// messages is a few bytes long, where a loop over bytes or a call to memcpy costs more than the work.
template <class Visit>
[[gnu::always_inline]] inline void for_each_word(std::string_view text, Visit visit) noexcept {
  const auto at = [&]<class Word>(std::size_t offset, Word word) {
    std::memcpy(&word, text.data() + offset, sizeof word);
    visit(offset, word);
  };
  const auto size = text.size();
  if (size >= 8) {
    for (std::size_t offset = 0; offset < size - 8; offset += 8) at(offset, std::uint64_t{});
    at(size - 8, std::uint64_t{});
  } else if (size >= 4) {
    at(0, std::uint32_t{});
    at(size - 4, std::uint32_t{});
  } else if (size > 0) {
    at(0, std::uint8_t{});
    at(size / 2, std::uint8_t{});
    at(size - 1, std::uint8_t{});
  }
}

inline constexpr std::uint64_t high_bits = 0x8080808080808080;

[[gnu::always_inline]] inline bool is_ascii(std::string_view text) noexcept {
  std::uint64_t seen = 0;
  for_each_word(text, [&](std::size_t, auto word) { seen |= word; });
  return (seen & high_bits) == 0;
}

/// Copies the text, and says whether it is ASCII.
[[gnu::always_inline]] inline bool copy_checking_ascii(std::string_view text, char* out) noexcept {
  std::uint64_t seen = 0;
  for_each_word(text, [&](std::size_t offset, auto word) {
    seen |= word;
    std::memcpy(out + offset, &word, sizeof word);
  });
  return (seen & high_bits) == 0;
}

/// Writes up to four bytes and returns their end.
[[gnu::always_inline]] inline char* put_code_point(char32_t point, char* out) noexcept {
  const auto put = [&out](char32_t byte) { *out++ = static_cast<char>(byte); };
  if (point < 0x80) {
    put(point);
    return out;
  }
  if (point < 0x800) {
    put(0xC0 | (point >> 6));
  } else {
    if (point < 0x10000) {
      put(0xE0 | (point >> 12));
    } else {
      put(0xF0 | (point >> 18));
      put(0x80 | ((point >> 12) & 0x3F));
    }
    put(0x80 | ((point >> 6) & 0x3F));
  }
  put(0x80 | (point & 0x3F));
  return out;
}

/// Removes the first code point of text that is not empty. A broken sequence gives U+FFFD.
[[gnu::always_inline]] inline char32_t take_code_point(std::string_view& text) noexcept {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xC2 || lead > 0xF4) return replacement_character;
  char32_t point = lead;
  const auto take_more = [&] {
    if (text.empty() || (text.front() & 0xC0) != 0x80) return false;
    point = (point << 6) | (static_cast<unsigned char>(text.front()) & 0x3FU);
    text.remove_prefix(1);
    return true;
  };
  if (!take_more()) return replacement_character;
  if (lead < 0xE0) return point & 0x7FF;
  if (!take_more()) return replacement_character;
  if (lead < 0xF0) return (point & 0xFFFF) < 0x800 ? replacement_character : point & 0xFFFF;
  if (!take_more()) return replacement_character;
  point &= 0x1FFFFF;
  return point < 0x10000 || point > 0x10FFFF ? replacement_character : point;
}

[[nodiscard]] bool is_utf8(std::string_view text) noexcept;
/// Puts U+FFFD for each broken sequence and each lone surrogate.
[[nodiscard]] std::string to_valid_utf8(std::string text);
[[nodiscard]] std::string from_latin1(std::string_view bytes);
/// From units in the host's byte order, at any alignment.
[[nodiscard]] std::string from_utf16(std::string_view bytes);
[[nodiscard]] std::u16string to_utf16(std::string_view text);
/// The same into room for `text.size()` units. Returns their end.
char16_t* put_utf16(std::string_view text, char16_t* out) noexcept;

}  // namespace brood::detail
