#include "csv/fields.hpp"

#include "base/text.hpp"

namespace brood::detail {

std::size_t end_of_quoted(std::string_view field, Dialect dialect) noexcept {
  for (std::size_t at = 1; at < field.size(); ++at) {
    const bool is_quote = field[at] == dialect.quote;
    if (is_quote && (at + 1 == field.size() || field[at + 1] != dialect.quote)) return at + 1;
    if (is_quote || dialect.is_escape(field[at])) ++at;
  }
  return std::string_view::npos;
}

std::string_view unquote(std::string_view field, Dialect dialect, std::string& room) {
  const bool is_quoted = dialect.is_quoted(field);
  if (dialect.escape == 0 || field.find(dialect.escape) == std::string_view::npos) {
    if (!is_quoted) return field;
    if (field.find(dialect.quote, 1) == field.size() - 1) return field.substr(1, field.size() - 2);
  }
  const auto end = is_quoted ? end_of_quoted(field, dialect) : 0;
  room.clear();
  for (std::size_t at = is_quoted ? 1 : 0; at < field.size(); ++at) {
    if (at + 1 == end) continue;
    const bool takes_next = dialect.is_escape(field[at]) || (at < end && field[at] == dialect.quote);
    room += field[takes_next && at + 1 < field.size() ? ++at : at];
  }
  return room;
}

std::string_view key_of(std::string_view field, Dialect dialect, std::string& room) {
  const auto trimmed = trim(field);
  const bool is_wrapped = trimmed.size() >= 2 && dialect.is_quoted(trimmed) && trimmed.ends_with(dialect.quote);
  return trim(unquote(is_wrapped ? trimmed : field, dialect, room));
}

std::string_view take_field(std::string_view& record, Dialect dialect, bool& more) noexcept {
  auto end = dialect.is_quoted(record) ? end_of_quoted(record, dialect) : 0;
  while (end < record.size() && record[end] != dialect.delimiter && !is_line_break(record[end]))
    end += dialect.is_escape(record[end]) ? 2U : 1U;
  const auto field = record.substr(0, end);
  more = end < record.size() && record[end] == dialect.delimiter;
  record.remove_prefix(field.size() + (more ? 1 : 0));
  return field;
}

std::string_view take_record(std::string_view& text, Dialect dialect) noexcept {
  const auto whole = text;
  for (bool more = true; more;) take_field(text, dialect, more);
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return whole.substr(0, whole.size() - text.size());
}

std::vector<std::string> split_keys(std::string_view record, Dialect dialect) {
  std::vector<std::string> keys;
  std::string room;
  for (bool more = true; more;) keys.emplace_back(key_of(take_field(record, dialect, more), dialect, room));
  return keys;
}

}  // namespace brood::detail
