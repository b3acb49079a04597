#include "csv/columns.hpp"

#include <fmt/format.h>

#include <charconv>
#include <clocale>
#include <cwctype>

#include <brood/base/error.hpp>
#include <brood/value/json.hpp>

#include "base/text.hpp"
#include "base/wtf8.hpp"

namespace brood::detail {
namespace {

wint_t lower_case(char32_t point) {
  if (point < 0x80) return point >= 'A' && point <= 'Z' ? point - 'A' + 'a' : point;
  static auto* const unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  return unicode == nullptr ? point : towlower_l(point, unicode);
}

std::basic_string<wchar_t> essence_of(std::string_view name) {
  std::basic_string<wchar_t> essence;
  while (!name.empty()) {
    const auto point = take_code_point(name);
    if (point >= 0x80 || std::isalnum(static_cast<int>(point)) != 0) essence += static_cast<wchar_t>(lower_case(point));
  }
  return essence;
}

}  // namespace

std::vector<std::size_t> Columns::fitting(std::string_view name) const {
  name = trim(name);
  std::vector<std::size_t> exact;
  std::vector<std::size_t> loose;
  const auto essence = essence_of(name);
  for (std::size_t column = 0; column < names_.size() && !name.empty(); ++column) {
    if (names_[column] == name) exact.push_back(column);
    if (!essence.empty() && essence_of(names_[column]) == essence) loose.push_back(column);
  }
  return exact.empty() ? loose : exact;
}

std::optional<std::size_t> Columns::find(std::string_view name) const {
  const auto found = fitting(name);
  if (found.size() <= 1) return found.empty() ? std::nullopt : std::optional(found.front());
  throw Error(std::errc::invalid_argument, "cannot tell which column is", to_json(name),
              fmt::format("columns {} and {} of {} both fit; give the number", found[0] + 1, found[1] + 1, file_));
}

std::size_t Columns::require(std::string_view name_or_number, std::size_t widest_row) const {
  if (const auto column = find(name_or_number)) return *column;
  std::size_t number = 0;
  const auto* const end = std::from_chars(name_or_number.begin(), name_or_number.end(), number).ptr;
  if (end == name_or_number.end() && number >= 1 && number <= widest_row) return number - 1;
  std::vector<std::string> quoted;
  quoted.reserve(names_.size());
  for (const auto& name : names_) quoted.push_back(to_json(name));
  throw Error(std::errc::invalid_argument, file_ + " has no column", to_json(name_or_number),
              names_.empty()
                  ? fmt::format("without a header they are numbered, 1 to {}", widest_row)
                  : fmt::format("there are {}; if that line is not the header, give --skip", fmt::join(quoted, ", ")));
}

std::string Columns::describe(std::size_t column) const {
  return column < names_.size() && !names_[column].empty() ? to_json(names_[column])
                                                           : fmt::format("column {}", column + 1);
}

}  // namespace brood::detail
