#include "csv/quotes.hpp"

#include "csv/fields.hpp"

namespace brood::detail {
namespace {

constexpr auto nowhere = std::string_view::npos;

/// The first quote whose neighbours show whether it opens or closes tells the state before it.
bool seems_to_start_in_quotes(std::string_view text, char delimiter) noexcept {
  constexpr std::size_t most_quotes = 64;
  const auto separates = [&](std::size_t at) { return text[at] == delimiter || is_line_break(text[at]); };
  bool odd = false;
  auto at = text.find('"');
  for (std::size_t seen = 0; at != nowhere && at + 1 < text.size() && seen < most_quotes;
       at = text.find('"', at + 1), ++seen) {
    const bool stands_alone = at > 0 && text[at - 1] != '"' && text[at + 1] != '"';
    if (stands_alone && separates(at - 1) != separates(at + 1)) return separates(at - 1) ? odd : !odd;
    odd = !odd;
  }
  return false;
}

}  // namespace

std::uint64_t count_line_breaks(std::string_view text) noexcept {
  std::uint64_t count = 0;
  for (auto at = text.find('\n'); at != nowhere; at = text.find('\n', at + 1)) ++count;
  for (auto at = text.find('\r'); at != nowhere; at = text.find('\r', at + 1))
    count += text.substr(at + 1).starts_with('\n') ? 0U : 1U;
  return count;
}

// Inside a field quotes come in pairs, so going back, the first run of odd length begins with the opening one.
std::size_t opening_quote(std::string_view text) noexcept {
  for (auto last = text.rfind('"'); last != nowhere; last = text.rfind('"')) {
    const auto first = text.find_last_not_of('"', last) + 1;
    if ((last - first) % 2 == 0) return first;
    text = text.substr(0, first);
  }
  return 0;
}

std::optional<std::size_t> runaway_quote(std::string_view text, std::size_t closing, char delimiter) noexcept {
  const auto next = text.find_first_not_of(' ', closing + 1);
  if (next == nowhere || text[next] == delimiter || is_line_break(text[next])) return std::nullopt;
  const auto opening = opening_quote(text.substr(0, closing));
  if (count_line_breaks(text.substr(opening, closing - opening)) == 0) return std::nullopt;
  return opening;
}

std::optional<std::size_t> guess_record_start(std::string_view text, char delimiter) noexcept {
  // Looking far would cost a file without quotes a second pass, and a long field is as likely to end beyond it.
  constexpr std::size_t horizon = 8192;
  bool quoted = seems_to_start_in_quotes(text.substr(0, horizon), delimiter);
  std::optional<std::size_t> first_line;
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    if (text[at] == '"') quoted = !quoted;
    if (!is_line_break(text[at])) continue;
    const auto next = at + (text.substr(at, 2) == "\r\n" ? 2 : 1);
    if (!quoted) return next;
    first_line = first_line.value_or(next);
    if (at > 4 * horizon) break;
  }
  return first_line;
}

}  // namespace brood::detail
