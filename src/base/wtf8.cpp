#include "base/wtf8.hpp"

#include <simdjson.h>

#include <algorithm>
#include <array>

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

/// Text is tried for ASCII so many characters at a time, in loops that the compiler turns into vector instructions.
constexpr std::size_t run_length = 32;

/// Copies a run to the other width, and says whether it was ASCII. If not, what it wrote is of no use.
template <class From, class To>
[[gnu::always_inline]] inline bool copy_ascii_run(const void* in, To* out) noexcept {
  std::array<From, run_length> from;  // NOLINT(*-member-init)
  std::array<To, run_length> to;      // NOLINT(*-member-init)
  std::memcpy(from.data(), in, sizeof from);
  From seen = 0;
  for (std::size_t index = 0; index < run_length; ++index) {
    seen |= from[index];
    to[index] = static_cast<To>(from[index]);
  }
  std::memcpy(out, to.data(), sizeof to);
  return seen < 0x80;
}

/// Writes the code points that begin in the next run of `units`, and moves past them.
[[gnu::always_inline]] inline char* put_utf8_run(const char*& units, const char* end, char* out) noexcept {
  const auto unit_at = [](const char* place) -> char32_t {
    char16_t unit = 0;
    std::memcpy(&unit, place, 2);
    return unit;
  };
  const auto size = std::min(static_cast<std::size_t>(end - units), run_length * 2);
  const char* const run_end = units + size;
  if (size == run_length * 2 && copy_ascii_run<std::uint16_t>(units, out)) {
    units = run_end;
    return out + run_length;
  }
  for (; units < run_end; units += 2) {
    char32_t point = unit_at(units);
    if (is_lead_surrogate(point) && units + 2 < end && is_trail_surrogate(unit_at(units + 2)))
      point = join_surrogates(point, unit_at(units += 2));
    out = put_code_point(point, out);
  }
  return out;
}

}  // namespace

bool is_utf8(std::string_view text) noexcept { return simdjson::validate_utf8(text.data(), text.size()); }

std::string from_latin1(std::string_view bytes) {
  return encode_points(bytes.size(),
                       [&](std::size_t& index) -> char32_t { return static_cast<unsigned char>(bytes[index++]); });
}

std::string from_utf16(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size() / 2);
  std::array<char, 4096> block;  // NOLINT(*-member-init)
  const char* const end = bytes.data() + (bytes.size() / 2 * 2);
  for (const char* units = bytes.data(); units < end;) {
    char* out = block.data();
    while (units < end && out + (run_length * 4) <= block.data() + block.size()) out = put_utf8_run(units, end, out);
    text.append(block.data(), out);
  }
  return text;
}

char16_t* put_utf16(std::string_view text, char16_t* out) noexcept {
  while (!text.empty()) {
    const auto after_run = text.size() - std::min(text.size(), run_length);
    if (text.size() >= run_length && copy_ascii_run<std::uint8_t>(text.data(), out)) {
      text.remove_prefix(run_length);
      out += run_length;
    }
    while (text.size() > after_run) {
      const char32_t point = take_code_point(text);
      if (point > 0xFFFF) *out++ = static_cast<char16_t>(0xD800 + ((point - 0x10000) >> 10));
      *out++ = static_cast<char16_t>(point > 0xFFFF ? 0xDC00 + (point & 0x3FF) : point);
    }
  }
  return out;
}

std::u16string to_utf16(std::string_view text) {
  std::u16string units(text.size(), 0);
  units.resize(static_cast<std::size_t>(put_utf16(text, units.data()) - units.data()));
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
