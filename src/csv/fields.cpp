#include "csv/fields.hpp"

#include "base/text.hpp"

namespace brood::detail {
namespace {

/// Of a field that begins with a quote: just past the one that closes it.
std::size_t end_of_quoted(std::string_view field) noexcept {
  for (auto quote = field.find('"', 1); quote != std::string_view::npos; quote = field.find('"', quote + 2)) {
    if (!field.substr(quote + 1).starts_with('"')) return quote + 1;
  }
  return field.size();
}

}  // namespace

std::string_view unquote(std::string_view field, std::string& room) {
  if (!field.starts_with('"')) return field;
  const auto end = end_of_quoted(field);
  const auto inside = field.substr(1, end - 2);
  if (end == field.size() && inside.find('"') == std::string_view::npos) return inside;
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
