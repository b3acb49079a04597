#include "csv/quotes.hpp"

#include "value/text.hpp"

namespace brood::detail {
namespace {

constexpr auto nowhere = std::string_view::npos;

constexpr bool is_line_break(char letter) noexcept { return letter == '\n' || letter == '\r'; }

/// Of a field that begins with a quote: just past the one that closes it.
std::size_t end_of_quoted(std::string_view field) noexcept {
  for (auto quote = field.find('"', 1); quote != nowhere; quote = field.find('"', quote + 2)) {
    if (!field.substr(quote + 1).starts_with('"')) return quote + 1;
  }
  return field.size();
}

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

std::string_view unquote(std::string_view field, std::string& room) {
  if (!field.starts_with('"')) return field;
  const auto end = end_of_quoted(field);
  const auto inside = field.substr(1, end - 2);
  if (end == field.size() && inside.find('"') == nowhere) return inside;
  room = replace_all(inside, "\"\"", "\"").append(field.substr(end));
  return room;
}

std::string_view key_of(std::string_view field, std::string& room) {
  const auto trimmed = trim(field);
  const bool is_wrapped = trimmed.size() >= 2 && trimmed.starts_with('"') && trimmed.ends_with('"');
  return field.starts_with('"') || is_wrapped ? trim(unquote(trimmed, room)) : trimmed;
}

std::string_view take_field(std::string_view& record, char delimiter, bool& more) noexcept {
  auto end = record.starts_with('"') ? end_of_quoted(record) : 0;
  while (end < record.size() && record[end] != delimiter && !is_line_break(record[end])) ++end;
  const auto field = record.substr(0, end);
  more = end < record.size() && record[end] == delimiter;
  record.remove_prefix(more ? end + 1 : end);
  return field;
}

std::vector<std::string> split_keys(std::string_view record, char delimiter) {
  std::vector<std::string> keys;
  std::string room;
  for (bool more = true; more;) keys.emplace_back(key_of(take_field(record, delimiter, more), room));
  return keys;
}

}  // namespace brood::detail
