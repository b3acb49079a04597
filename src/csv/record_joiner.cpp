#include "csv/record_joiner.hpp"

#include <fmt/core.h>

#include <brood/base/error.hpp>

#include "csv/quotes.hpp"

namespace brood::detail {
namespace {

constexpr std::string_view never_closed = "opens a quote that is never closed";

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
    lines_ += scanned.lines;
  }
  if (unfinished_.size() > longest_record)
    fail_at(0, fmt::format("begins a record of more than {} MiB; is a quote never closed?", longest_record >> 20U));
  return unfinished_.empty();
}

void RecordJoiner::skip(std::uint64_t lines, std::string_view unfinished) {
  lines_ += lines;
  unfinished_ = unfinished;
}

void RecordJoiner::finish(std::string_view ending, const CellVisitor& visit) {
  if (!feed("", visit, true) && !feed(ending, visit, true)) fail_at(opening_quote(unfinished_), never_closed);
}

}  // namespace brood::detail
