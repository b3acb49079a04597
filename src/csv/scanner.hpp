#pragma once

// Outside quotes, LF, CRLF and CR each end a record. Empty records do not count.

#include "csv/quote_audit.hpp"
#include "csv/structure.hpp"

namespace brood::detail {

/// What may make the answer wrong. Lines count from 1, at the start of the text.
struct Findings {
  /// For those of text that comes after so many lines.
  void add(const Findings& later, std::uint64_t lines_before) noexcept;

  /// The first that hides an id, or else the first.
  std::optional<Doubt> doubt{};
  std::optional<std::uint64_t> line_not_utf8{};
};

struct Scanned {
  /// The bytes of whole records, and the lines that they take.
  std::size_t size = 0;
  std::uint64_t lines = 0;
  /// As `unclosed_quote_in`. Nothing has then been visited.
  std::optional<std::size_t> unclosed_quote{};
  Findings findings{};
};

/// Finds one column's fields with vector instructions. It does no I/O.
class Scanner {
 public:
  /// `audit` may be null.
  Scanner(Dialect dialect, std::size_t column, const QuoteAudit* audit = nullptr) noexcept
      : dialect_(dialect), column_(column), audit_(audit) {}

  /// `text` begins with a record, and a CR at its end is a whole line ending.
  Scanned scan(std::string_view text, const CellVisitor& visit);

  [[nodiscard]] Dialect dialect() const noexcept { return dialect_; }

 private:
  void examine_oddities(std::string_view text, Scanned& scanned) const;
  void examine_backslashes(std::string_view text, std::optional<Doubt>& doubt) const;

  Dialect dialect_;
  std::size_t column_;
  const QuoteAudit* audit_;
  Structure structure_;
};

}  // namespace brood::detail
