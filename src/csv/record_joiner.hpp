#pragma once

#include <string>

#include "csv/scanner.hpp"

namespace brood::detail {

inline constexpr std::size_t longest_record = std::size_t{16} << 20;

/// Scans text that comes in pieces, in order. It keeps the record that a piece leaves unfinished, and counts lines
/// so that its errors can name one.
class RecordJoiner {
 public:
  RecordJoiner(Scanner scanner, std::string name, std::uint64_t lines_before)
      : scanner_(std::move(scanner)), name_(std::move(name)), lines_(lines_before) {}

  /// `cut_between_lines` promises that a CR at the end is not the start of a CRLF. Says whether the text so far
  /// ends with a record.
  bool feed(std::string_view piece, const CellVisitor& visit, bool cut_between_lines = false);

  /// For whole records that were scanned elsewhere, and what came after them.
  void skip(const Scanned& scanned, std::string_view unfinished);

  /// A last record that has no line ending gets this one.
  void finish(std::string_view ending, const CellVisitor& visit);

  /// In all the text so far.
  [[nodiscard]] const Findings& findings() const noexcept { return findings_; }

 private:
  [[noreturn]] void fail_at(std::size_t offset, std::string_view cause) const;

  Scanner scanner_;
  std::string name_;
  std::uint64_t lines_;
  std::string unfinished_;
  Findings findings_;
};

/// Without a last CR, whose LF may be in the next piece.
inline std::string_view without_last_cr(std::string_view text) noexcept {
  return text.substr(0, text.size() - (text.ends_with('\r') ? 1 : 0));
}

}  // namespace brood::detail
