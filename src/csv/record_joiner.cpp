#include "csv/record_joiner.hpp"

#include <fmt/core.h>

#include <brood/base/error.hpp>

#include "csv/quotes.hpp"

namespace brood::detail {
namespace {

constexpr std::string_view never_closed =
    R"(opens a quote that is never closed; if quotes are only text in this file, give --quote none, and if it has \" for a quote, --escape '\')";

}  // namespace

void RecordJoiner::fail_at(std::size_t offset, std::string_view cause) const {
  const auto line = lines_ + count_line_breaks(std::string_view(unfinished_).substr(0, offset)) + 1;
  throw Error(std::errc::bad_message, "cannot read", name_, fmt::format("line {} {}", line, cause));
}

bool RecordJoiner::feed(std::string_view piece, const CellVisitor& visit, bool cut_between_lines) {
  unfinished_ += piece;
  // Nothing can have ended, and a long record need not be scanned again.
  const bool is_inside_line = piece.find('\n') == std::string_view::npos && unfinished_.find('\r') == std::string::npos;
  if (!is_inside_line) {
    const auto scanned = scanner_.scan(cut_between_lines ? unfinished_ : without_last_cr(unfinished_), visit);
    if (scanned.unclosed_quote) fail_at(*scanned.unclosed_quote, never_closed);
    unfinished_.erase(0, scanned.size);
    findings_.add(scanned.findings, std::exchange(lines_, lines_ + scanned.lines));
  }
  if (unfinished_.size() > longest_record)
    fail_at(0, fmt::format("begins a record of more than {} MiB; if a quote is only text there, give --quote none",
                           longest_record >> 20U));
  return unfinished_.empty();
}

void RecordJoiner::skip(const Scanned& scanned, std::string_view unfinished) {
  findings_.add(scanned.findings, std::exchange(lines_, lines_ + scanned.lines));
  unfinished_ = unfinished;
}

void RecordJoiner::finish(std::string_view ending, const CellVisitor& visit) {
  if (feed("", visit, true) || feed(ending, visit, true)) return;
  const auto quote = unclosed_quote_in(unfinished_, scanner_.dialect());
  fail_at(quote.value_or(0), quote ? never_closed : "begins a record that ends with an escape");
}

}  // namespace brood::detail
