#include "csv/structure.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

// Highway compiles this file once for each instruction set.
#define HWY_DISABLED_TARGETS (HWY_SSE4 | HWY_AVX3_DL)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "csv/structure.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace brood::detail::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Bits = std::uint64_t;
constexpr std::size_t block_size = 64;

HWY_INLINE Bits positions_of(char letter, const char* block) {
  const hn::CappedTag<std::uint8_t, block_size> tag;
  const auto wanted = hn::Set(tag, static_cast<std::uint8_t>(letter));
  Bits all = 0;
  HWY_UNROLL(4)
  for (std::size_t at = 0; at < block_size; at += hn::Lanes(tag)) {
    Bits some = 0;
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(block + at));
    hn::StoreMaskBits(tag, hn::Eq(bytes, wanted), reinterpret_cast<std::uint8_t*>(&some));
    all |= some << at;
  }
  return all;
}

/// Sets the bits from each odd set bit up to the next.
HWY_INLINE Bits between_pairs(Bits bits) {
  HWY_UNROLL(6)
  for (unsigned shift = 1; shift < block_size; shift *= 2) bits ^= bits << shift;
  return bits;
}

/// Follows the quotes from one block to the next.
struct QuoteState {
  /// The bytes inside quotes. `strays` gets those that follow a closing quote but do not end the field.
  HWY_INLINE Bits mask(Bits quotes, Bits separators, Bits& strays) {
    const Bits field_starts = separators << 1U | after_separator;
    after_separator = separators >> 63U;
    if ((quotes | after_closing) == 0) return inside;
    // Nearly always every quote opens or closes, in turn. That holds if each opening one is then in a fit place.
    Bits quoted = between_pairs(quotes) ^ inside;
    if (HWY_UNLIKELY((quotes & quoted & ~(field_starts | (quotes & ~quoted) << 1U | after_closing)) != 0)) {
      quotes = without_ordinary(quotes, field_starts);
      quoted = between_pairs(quotes) ^ inside;
    }
    const Bits closing = quotes & ~quoted;
    strays = (closing << 1U | after_closing) & ~(quotes | separators);
    after_closing = closing >> 63U;
    inside = 0 - (quoted >> 63U);
    return quoted;
  }

  [[nodiscard]] HWY_INLINE Bits without_ordinary(Bits quotes, Bits field_starts) const {
    Bits kept = 0;
    Bits may_open = field_starts | after_closing;
    for (bool open = inside != 0; quotes != 0; quotes &= quotes - 1) {
      const Bits quote = quotes & (0 - quotes);
      if (!open && (quote & may_open) == 0) continue;
      kept |= quote;
      if (open) may_open |= quote << 1U;
      open = !open;
    }
    return kept;
  }

  /// All ones or none.
  Bits inside = 0;
  Bits after_separator = 1;
  Bits after_closing = 0;
};

/// The bytes that escapes make ordinary. In a run of escapes, every other one is such a byte itself.
HWY_INLINE Bits escaped_bytes(Bits escapes, Bits& carry) {
  constexpr Bits even = 0x5555555555555555;
  escapes &= ~carry;
  // Adding its first bit clears a run.
  const Bits even_runs = escapes & ~(escapes + (escapes & ~(escapes << 1U) & even));
  const Bits active = (even_runs & even) | (escapes & ~even_runs & ~even);
  return active << 1U | std::exchange(carry, active >> 63U);
}

using Tag = hn::CappedTag<std::uint8_t, block_size>;

HWY_INLINE bool has_high_bit(hn::Vec<Tag> bytes) {
  return !hn::AllFalse(Tag(), hn::TestBit(bytes, hn::Set(Tag(), 0x80)));
}

HWY_INLINE hn::Vec<Tag> with_bits_of(const char* block, hn::Vec<Tag> seen) {
  HWY_UNROLL(4)
  for (std::size_t at = 0; at < block_size; at += hn::Lanes(Tag()))
    seen = hn::Or(seen, hn::LoadU(Tag(), reinterpret_cast<const std::uint8_t*>(block + at)));
  return seen;
}

/// Maps the blocks before the first that holds a quote, an escape or a line break, and counts them. Wide rows are
/// mostly these.
template <bool has_escape>
HWY_NOINLINE std::size_t map_plain_blocks(std::string_view text, Dialect dialect, Bits* HWY_RESTRICT field_ends,
                                          Bits* HWY_RESTRICT record_ends, bool& is_ascii) {
  const Tag tag;
  const auto quote = hn::Set(tag, static_cast<std::uint8_t>(dialect.quote));
  const auto escape = hn::Set(tag, static_cast<std::uint8_t>(dialect.escape));
  auto seen = hn::Zero(tag);
  std::size_t count = 0;
  for (; count < text.size() / block_size; ++count) {
    const char* block = text.data() + count * block_size;
    auto special = hn::FirstN(tag, 0);
    HWY_UNROLL(4)
    for (std::size_t at = 0; at < block_size; at += hn::Lanes(tag)) {
      const auto bytes = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(block + at));
      const auto breaks = hn::Or(hn::Eq(bytes, hn::Set(tag, '\n')), hn::Eq(bytes, hn::Set(tag, '\r')));
      special = hn::Or(special, hn::Or(breaks, hn::Eq(bytes, quote)));
      if constexpr (has_escape) special = hn::Or(special, hn::Eq(bytes, escape));
      seen = hn::Or(seen, bytes);
    }
    if (!hn::AllFalse(tag, special)) break;
    field_ends[count] = positions_of(dialect.delimiter, block);
    record_ends[count] = 0;
  }
  is_ascii &= !has_high_bit(seen);
  return count;
}

template <bool has_escape>
void map_blocks(std::string_view text, Dialect dialect, bool wants_breaks, Structure& structure) {
  Bits* HWY_RESTRICT field_ends = structure.field_ends.data();
  Bits* HWY_RESTRICT record_ends = structure.record_ends.data();
  const Bits if_quoting = dialect.quote != 0 ? ~Bits{0} : 0;
  const Bits if_tabs = dialect.delimiter == '\t' ? ~Bits{0} : 0;
  QuoteState quotes;
  Bits after_cr = 0;
  Bits after_plain_cr = 0;
  Bits after_escape = 0;
  std::uint64_t lines = 0;
  auto seen = hn::Zero(Tag());
  std::array<char, block_size> padded{};
  for (std::size_t at = 0; at < text.size(); at += block_size) {
    const char* block = text.data() + at;
    if (HWY_UNLIKELY(text.size() - at < block_size)) {
      std::memcpy(padded.data(), block, text.size() - at);
      block = padded.data();
    }
    seen = with_bits_of(block, seen);
    Bits cr = positions_of('\r', block);
    Bits lf = positions_of('\n', block);
    Bits breaks = cr | (lf & ~(cr << 1U | std::exchange(after_cr, cr >> 63U)));
    lines += hwy::PopCount(breaks);
    Bits delimiters = positions_of(dialect.delimiter, block);
    Bits quote_marks = positions_of(dialect.quote, block) & if_quoting;
    const Bits special = cr | lf | quote_marks;
    if constexpr (has_escape) {
      const Bits kept = ~escaped_bytes(positions_of(dialect.escape, block), after_escape);
      cr &= kept;
      lf &= kept;
      delimiters &= kept;
      quote_marks &= kept;
      breaks = cr | (lf & ~(cr << 1U | std::exchange(after_plain_cr, cr >> 63U)));
    }
    const Bits separators = delimiters | cr | lf;
    Bits strays = 0;
    const Bits quoted = quotes.mask(quote_marks, separators, strays);
    const Bits quoted_breaks = wants_breaks ? (breaks | (delimiters & if_tabs)) & quoted : 0;
    if (HWY_UNLIKELY((strays | quoted_breaks) != 0)) structure.oddities.push_back({at, strays | quoted_breaks, strays});
    *field_ends++ = separators & ~quoted;
    *record_ends++ = breaks & ~quoted;

    if ((special | quoted | after_escape) != 0 || text.size() - at < block_size) continue;
    const auto plain = map_plain_blocks<has_escape>(text.substr(at + block_size), dialect, field_ends, record_ends,
                                                    structure.is_ascii);
    at += plain * block_size;
    field_ends += plain;
    record_ends += plain;
    quotes.after_separator = field_ends[-1] >> 63U;
  }
  structure.line_breaks = lines;
  structure.is_ascii &= !has_high_bit(seen);
}

/// Walks the set bits of a bitmap, from a position.
struct BitCursor {
  HWY_INLINE BitCursor(const Bits* bitmap, std::size_t from)
      : map(bitmap), word(from / block_size), bits(bitmap[word] & ~Bits{0} << (from % block_size)) {}

  /// There must be one.
  HWY_INLINE std::size_t take() {
    while (bits == 0) bits = map[++word];
    const auto position = word * block_size + hwy::Num0BitsBelowLS1Bit_Nonzero64(bits);
    bits &= bits - 1;
    return position;
  }

  /// False if too few are left up to the word `last`.
  HWY_INLINE bool skip(std::size_t count, std::size_t last) {
    for (auto here = hwy::PopCount(bits); here <= count; here = hwy::PopCount(bits)) {
      if (word == last) return false;
      count -= here;
      bits = map[++word];
    }
    for (; count > 0; --count) bits &= bits - 1;
    return true;
  }

  const Bits* map;
  std::size_t word;
  Bits bits;
};

/// `end` is where the record's line ending begins.
HWY_INLINE std::pair<std::size_t, std::size_t> find_field(const Bits* field_ends, std::size_t column, std::size_t begin,
                                                          std::size_t end) {
  BitCursor cursor(field_ends, begin);
  if (column > 0) {
    begin = cursor.skip(column - 1, end / block_size) ? cursor.take() + 1 : end + 1;
    if (begin > end) return {end, end};
  }
  return {begin, cursor.take()};
}

}  // namespace

void map_in_vectors(std::string_view text, Dialect dialect, bool wants_breaks, Structure& structure) {
  (dialect.escape != 0 ? map_blocks<true> : map_blocks<false>)(text, dialect, wants_breaks, structure);
}

std::size_t visit_in_vectors(std::string_view text, const Structure& structure, std::size_t column,
                             const CellVisitor& visit) {
  const Bits* field_ends = structure.field_ends.data();
  const Bits* record_ends = structure.record_ends.data();
  std::array<Cell, most_cells_at_once> cells;  // NOLINT(*-member-init)
  std::size_t count = 0;
  std::size_t begin = 0;
  for (std::size_t word = 0; word * block_size < text.size(); ++word) {
    for (Bits ends = record_ends[word]; ends != 0; ends &= ends - 1) {
      const auto end = word * block_size + hwy::Num0BitsBelowLS1Bit_Nonzero64(ends);
      const auto next = end + (text[end] == '\r' && end + 1 < text.size() && text[end + 1] == '\n' ? 2 : 1);
      const auto [field_begin, field_end] = find_field(field_ends, column, begin, end);
      cells[count] = {static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(next),
                      static_cast<std::uint32_t>(field_begin), static_cast<std::uint32_t>(field_end)};
      count += end > begin ? 1 : 0;
      begin = next;
      if (count == cells.size()) visit(text, {cells.data(), std::exchange(count, 0)});
    }
  }
  visit(text, {cells.data(), count});
  return begin;
}

}  // namespace brood::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace brood::detail {
namespace {

struct VectorCode {
  decltype(&map_structure) map;
  decltype(&visit_cells) visit;
};

// Highway's own dispatch is in its shared library, whose loading would add 3 ms to the start of every program.
VectorCode choose_vector_code() {
#if HWY_TARGETS & HWY_AVX3
  if (__builtin_cpu_supports("x86-64-v4")) return {N_AVX3::map_in_vectors, N_AVX3::visit_in_vectors};
#endif
#if HWY_TARGETS & HWY_AVX2
  if (__builtin_cpu_supports("x86-64-v3")) return {N_AVX2::map_in_vectors, N_AVX2::visit_in_vectors};
#endif
#if HWY_TARGETS & HWY_SSSE3
  if (__builtin_cpu_supports("ssse3")) return {N_SSSE3::map_in_vectors, N_SSSE3::visit_in_vectors};
#endif
  return {HWY_STATIC_DISPATCH(map_in_vectors), HWY_STATIC_DISPATCH(visit_in_vectors)};
}

const VectorCode& vector_code() {
  static const auto chosen = choose_vector_code();
  return chosen;
}

}  // namespace

void map_structure(std::string_view text, Dialect dialect, bool wants_breaks, Structure& structure) {
  for (auto* bitmap : {&structure.field_ends, &structure.record_ends})
    bitmap->resize(std::max(bitmap->size(), text.size() / 64 + 1));
  structure.oddities.clear();
  structure.is_ascii = true;
  vector_code().map(text, dialect, wants_breaks, structure);
}

std::size_t visit_cells(std::string_view text, const Structure& structure, std::size_t column,
                        const CellVisitor& visit) {
  return vector_code().visit(text, structure, column, visit);
}

}  // namespace brood::detail
#endif
