#include "csv/quotes.hpp"

namespace brood::detail {
namespace {

constexpr auto nowhere = std::string_view::npos;

/// The first quote whose neighbours show whether it opens or closes tells the state before it.
bool seems_to_start_in_quotes(std::string_view text, Dialect dialect) noexcept {
  constexpr std::size_t most_quotes = 64;
  const auto separates = [&](std::size_t at) { return text[at] == dialect.delimiter || is_line_break(text[at]); };
  const char quote = dialect.quote;
  bool odd = false;
  auto at = text.find(quote);
  for (std::size_t seen = 0; at != nowhere && at + 1 < text.size() && seen < most_quotes;
       at = text.find(quote, at + 1), ++seen) {
    if (at > 0 && dialect.is_escape(text[at - 1])) continue;
    const bool stands_alone = at > 0 && text[at - 1] != quote && text[at + 1] != quote;
    if (stands_alone && separates(at - 1) != separates(at + 1)) return separates(at - 1) ? odd : !odd;
    odd = !odd;
  }
  return false;
}

/// Past spaces.
bool goes_on_after(std::string_view field, std::size_t end) noexcept {
  return field.find_first_not_of(' ', end) != nowhere;
}

}  // namespace

std::uint64_t count_line_breaks(std::string_view text) noexcept {
  std::uint64_t count = 0;
  for (auto at = text.find('\n'); at != nowhere; at = text.find('\n', at + 1)) ++count;
  for (auto at = text.find('\r'); at != nowhere; at = text.find('\r', at + 1))
    count += text.substr(at + 1).starts_with('\n') ? 0U : 1U;
  return count;
}

bool has_stray_quote(std::string_view record, Dialect dialect) noexcept {
  for (bool more = true; more;) {
    const auto field = take_field(record, dialect, more);
    if (dialect.is_quoted(field) && goes_on_after(field, end_of_quoted(field, dialect))) return true;
  }
  return false;
}

std::optional<std::size_t> unclosed_quote_in(std::string_view record, Dialect dialect) noexcept {
  auto rest = record;
  for (bool more = true; more;) {
    const auto start = record.size() - rest.size();
    const auto field = take_field(rest, dialect, more);
    if (!dialect.is_quoted(field)) continue;
    const auto end = end_of_quoted(field, dialect);
    if (end == nowhere || (goes_on_after(field, end) && count_line_breaks(field.substr(0, end)) > 0)) return start;
  }
  return std::nullopt;
}

std::optional<std::size_t> guess_record_start(std::string_view text, Dialect dialect) noexcept {
  // Looking far would cost a file without quotes a second pass, and a long field is as likely to end beyond it.
  constexpr std::size_t horizon = 8192;
  bool quoted = dialect.quote != 0 && seems_to_start_in_quotes(text.substr(0, horizon), dialect);
  std::optional<std::size_t> first_line;
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    if (dialect.is_quote(text[at])) quoted = !quoted;
    if (dialect.is_escape(text[at])) {
      ++at;
      continue;
    }
    if (!is_line_break(text[at])) continue;
    const auto next = at + (text.substr(at, 2) == "\r\n" ? 2 : 1);
    if (!quoted) return next;
    first_line = first_line.value_or(next);
    if (at > 4 * horizon) break;
  }
  return first_line;
}

}  // namespace brood::detail
