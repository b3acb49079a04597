#include "batch/place.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>

#include <brood/base/error.hpp>

#include "base/text.hpp"

namespace brood::detail {
namespace {

using Kind = Place::Kind;

/// What follows the column, if any, in the braces. Each comes before those that it ends with.
constexpr std::array<std::pair<std::string_view, Kind>, 5> place_endings{{{"", Kind::whole},
                                                                          {"//", Kind::folder},
                                                                          {"/.", Kind::stem},
                                                                          {"/", Kind::last_part},
                                                                          {".", Kind::without_extension}}};

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view without_extension(std::string_view path) {
  const auto dot = path.find_last_of("./");
  return dot != std::string_view::npos && path[dot] == '.' ? path.substr(0, dot) : path;
}

std::string_view folder_of(std::string_view path) {
  const auto slash = path.rfind('/', path.find_last_not_of('/'));
  if (slash == std::string_view::npos) return ".";
  const auto end = path.find_last_not_of('/', slash);
  return end == std::string_view::npos ? "/" : path.substr(0, end + 1);
}

std::string_view part_of(std::string_view value, Kind kind) {
  switch (kind) {
    case Kind::without_extension: return without_extension(value);
    case Kind::last_part: return last_part(value);
    case Kind::folder: return folder_of(value);
    case Kind::stem: return without_extension(last_part(value));
    default: return value;
  }
}

std::optional<std::int64_t> column_called(std::string_view name, const InputColumns& columns) {
  if (!columns.are_numbered) return std::nullopt;
  std::int32_t number = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), number);
  const bool is_number = error == std::errc() && end == name.end() && number != 0;
  if (is_number && (columns.count == 0 || std::cmp_less_equal(std::abs(std::int64_t{number}), columns.count)))
    return number;
  if (const auto named = columns.find ? columns.find(name) : std::nullopt) return *named + 1;
  if (!is_number) return std::nullopt;
  throw Error(std::errc::invalid_argument, "cannot fill", fmt::format("{{{}}}", name),
              fmt::format("there are only {0}; in a pattern, write it as {{{1},{1}}}",
                          count_of(columns.count, "column"), name));
}

}  // namespace

std::optional<Place> Place::at(std::string_view text, std::size_t offset, const InputColumns& columns) {
  const auto end = text[offset] == '{' ? text.find_first_of("{}", offset + 1) : std::string_view::npos;
  if (end == std::string_view::npos || text[end] != '}') return std::nullopt;
  const std::string whole(text.substr(offset, end + 1 - offset));
  const auto inside = text.substr(offset + 1, end - offset - 1);
  if (inside == "#" || inside == "%") return Place{whole, inside == "#" ? Kind::number : Kind::slot};
  for (const auto& [ending, kind] : place_endings) {
    if (inside == ending) return Place{whole, kind};
  }
  if (offset > 0 && text[offset - 1] == '$') return std::nullopt;
  for (const auto& [ending, kind] : place_endings) {
    if (!inside.ends_with(ending)) continue;
    if (const auto column = column_called(inside.substr(0, inside.size() - ending.size()), columns))
      return Place{whole, kind, *column};
  }
  return std::nullopt;
}

std::vector<std::string> Place::words_for(const JobValues& job) const {
  if (is_count()) return {std::to_string(kind == Kind::number ? job.number : job.slot)};
  auto values = job.values;
  if (std::abs(column) > std::ssize(values))
    throw Error(std::errc::invalid_argument, "fill", text, "the input has only " + count_of(values.size(), "column"));
  if (column != 0)
    values = values.subspan(static_cast<std::size_t>(column > 0 ? column - 1 : std::ssize(values) + column), 1);
  std::vector<std::string> words;
  words.reserve(values.size());
  for (const auto& value : values) words.emplace_back(part_of(value, kind));
  return words;
}

}  // namespace brood::detail
