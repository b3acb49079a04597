#include "base/wtf8.hpp"

#include <simdjson.h>

#include <array>
#include <optional>

namespace brood::detail {
namespace {

/// Builds text a block at a time, which spares a check of the string's capacity for each character.
template <class NextPoint>
std::string encode_points(std::size_t count, const NextPoint& next_point) {
  std::string text;
  text.reserve(count);
  std::array<char, 1024> block;  // NOLINT(*-member-init)
  for (std::size_t index = 0; index < count;) {
    char* out = block.data();
    while (index < count && out <= block.data() + block.size() - 4) out = put_code_point(next_point(index), out);
    text.append(block.data(), out);
  }
  return text;
}

/// Four units at a time.
std::optional<std::string> narrowed_if_ascii(std::string_view bytes) {
  constexpr std::uint64_t beyond_ascii = 0xFF80FF80FF80FF80;
  std::string text(bytes.size() / 2 + 4, '\0');
  char* const out = text.data();
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    std::uint64_t units = 0;
    at + 8 <= bytes.size() ? std::memcpy(&units, bytes.data() + at, 8)
                           : std::memcpy(&units, bytes.data() + at, bytes.size() - at);
    if ((units & beyond_ascii) != 0) return std::nullopt;
    units = (units | units >> 8U) & 0x0000FFFF0000FFFF;
    const auto letters = static_cast<std::uint32_t>(units | units >> 16U);
    std::memcpy(out + at / 2, &letters, sizeof letters);
  }
  text.resize(bytes.size() / 2);
  return text;
}

}  // namespace

bool is_utf8(std::string_view text) noexcept { return simdjson::validate_utf8(text.data(), text.size()); }

std::string from_latin1(std::string_view bytes) {
  return encode_points(bytes.size(),
                       [&](std::size_t& index) -> char32_t { return static_cast<unsigned char>(bytes[index++]); });
}

std::string from_utf16(std::string_view bytes) {
  const auto count = bytes.size() / 2;
  if (auto ascii = narrowed_if_ascii(bytes)) return std::move(*ascii);
  const auto unit_at = [&](std::size_t index) -> char32_t {
    char16_t unit = 0;
    std::memcpy(&unit, bytes.data() + (index * 2), 2);
    return unit;
  };
  return encode_points(count, [&](std::size_t& index) {
    const char32_t unit = unit_at(index++);
    const bool paired = is_lead_surrogate(unit) && index < count && is_trail_surrogate(unit_at(index));
    return paired ? join_surrogates(unit, unit_at(index++)) : unit;
  });
}

std::u16string to_utf16(std::string_view text) {
  std::u16string units(text.size(), 0);
  auto* out = units.data();
  for (constexpr std::size_t block = 32; text.size() >= block && is_ascii(text.substr(0, block));
       text.remove_prefix(block)) {
    std::array<unsigned char, block> letters{};
    std::memcpy(letters.data(), text.data(), block);
    for (const auto letter : letters) *out++ = letter;
  }
  while (!text.empty()) {
    const char32_t point = take_code_point(text);
    if (point > 0xFFFF) *out++ = static_cast<char16_t>(0xD800 + ((point - 0x10000) >> 10));
    *out++ = static_cast<char16_t>(point > 0xFFFF ? 0xDC00 + (point & 0x3FF) : point);
  }
  units.resize(static_cast<std::size_t>(out - units.data()));
  return units;
}

std::string to_valid_utf8(std::string text) {
  if (is_utf8(text)) return text;
  return encode_points(text.size(), [&](std::size_t& index) {
    auto rest = std::string_view(text).substr(index);
    const char32_t point = take_code_point(rest);
    index = text.size() - rest.size();
    return is_surrogate(point) ? replacement_character : point;
  });
}

}  // namespace brood::detail
