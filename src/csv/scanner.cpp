#include "csv/scanner.hpp"

#include <bit>

#include "base/wtf8.hpp"
#include "csv/quotes.hpp"

namespace brood::detail {
namespace {

constexpr std::size_t word_bits = 64;

/// The record that a byte is in, with at least the first byte of its line ending. Empty if it does not end.
std::string_view record_around(std::string_view text, const std::vector<std::uint64_t>& ends, std::size_t position) {
  const auto from_here = ~std::uint64_t{0} << (position % word_bits);
  auto word = position / word_bits;
  auto bits = ends[word] & from_here;
  for (; bits == 0; bits = ends[word]) {
    if (++word * word_bits >= text.size()) return {};
  }
  const auto end = word * word_bits + static_cast<std::size_t>(std::countr_zero(bits)) + 1;
  word = position / word_bits;
  for (bits = ends[word] & ~from_here; bits == 0 && word > 0;) bits = ends[--word];
  auto begin = bits == 0 ? 0 : (word + 1) * word_bits - static_cast<std::size_t>(std::countl_zero(bits));
  if (begin > 0 && text.substr(begin - 1, 2) == "\r\n") ++begin;
  return text.substr(begin, end - begin);
}

/// The bits of a block that stand for bytes before `end`.
std::uint64_t bits_before(std::size_t end, const Oddities& block) {
  if (end <= block.start) return 0;
  return end - block.start >= word_bits ? ~std::uint64_t{0} : (std::uint64_t{1} << (end - block.start)) - 1;
}

/// One that hides an id, or else the earlier. Until the scan's end, `line` is the record's offset.
void keep_weightier(std::optional<Doubt>& kept, std::optional<Doubt> found, std::string_view text,
                    std::string_view record) {
  if (!found) return;
  found->line = static_cast<std::uint64_t>(record.begin() - text.begin());
  if (!kept || std::pair(!found->hides_id, found->line) < std::pair(!kept->hides_id, kept->line)) kept = found;
}

std::uint64_t first_line_not_utf8(std::string_view text) {
  std::uint64_t line = 1;
  for (; !text.empty(); ++line) {
    const auto size = std::min(text.find_first_of("\r\n"), text.size() - 1) + 1;
    if (!is_utf8(text.substr(0, size))) break;
    text.remove_prefix(size + (text.substr(size - 1, 2) == "\r\n" ? 1 : 0));
  }
  return line;
}

}  // namespace

void Findings::add(const Findings& later, std::uint64_t lines_before) noexcept {
  if (later.doubt && (!doubt || (later.doubt->hides_id && !doubt->hides_id))) {
    doubt = later.doubt;
    doubt->line += lines_before;
  }
  if (later.line_not_utf8 && !line_not_utf8) line_not_utf8 = *later.line_not_utf8 + lines_before;
}

Scanned Scanner::scan(std::string_view text, const CellVisitor& visit) {
  map_structure(text, dialect_, audit_ != nullptr && audit_->doubts_line_breaks(), structure_);
  Scanned scanned;
  if (audit_ != nullptr && dialect_.escape == 0) examine_backslashes(text, scanned.findings.doubt);
  examine_oddities(text, scanned);
  if (scanned.unclosed_quote) return scanned;
  if (auto& doubt = scanned.findings.doubt) doubt->line = count_line_breaks(text.substr(0, doubt->line)) + 1;
  scanned.size = visit_cells(text, structure_, column_, visit);
  scanned.lines = scanned.size == 0 ? 0 : structure_.line_breaks - count_line_breaks(text.substr(scanned.size));
  if (!structure_.is_ascii && !is_utf8(text.substr(0, scanned.size)))
    scanned.findings.line_not_utf8 = first_line_not_utf8(text);
  return scanned;
}

void Scanner::examine_oddities(std::string_view text, Scanned& scanned) const {
  const auto& blocks = structure_.oddities;
  auto& doubt = scanned.findings.doubt;
  std::size_t done = 0;
  for (auto block = blocks.begin(); block != blocks.end();) {
    const auto left = block->all & ~bits_before(done, *block);
    if (left == 0) {
      ++block;
      continue;
    }
    const auto record =
        record_around(text, structure_.record_ends, block->start + static_cast<std::size_t>(std::countr_zero(left)));
    if (record.empty()) return;
    const auto begin = static_cast<std::size_t>(record.data() - text.data());
    done = begin + record.size();
    bool has_stray = false;
    for (auto inner = block; inner != blocks.end() && inner->start < done; ++inner) {
      const auto inside = bits_before(done, *inner) & ~bits_before(begin, *inner);
      has_stray |= (inner->strays & inside) != 0;
    }

    has_stray = has_stray && has_stray_quote(record, dialect_);
    if (const auto unclosed = has_stray ? unclosed_quote_in(record, dialect_) : std::nullopt) {
      scanned.unclosed_quote = begin + *unclosed;
      return;
    }
    if (audit_ != nullptr) keep_weightier(doubt, audit_->examine_quotes(record, has_stray), text, record);
  }
}

void Scanner::examine_backslashes(std::string_view text, std::optional<Doubt>& doubt) const {
  for (auto at = text.find('\\'); at != std::string_view::npos && at + 1 < text.size(); at = text.find('\\', at + 1)) {
    const char next = text[at + 1];
    if (next != dialect_.quote && next != dialect_.delimiter && !is_line_break(next)) continue;
    const auto record = record_around(text, structure_.record_ends, at);
    if (record.empty()) return;
    keep_weightier(doubt, audit_->examine_backslash(record), text, record);
    at = static_cast<std::size_t>(record.end() - text.begin()) - 1;
  }
}

}  // namespace brood::detail
