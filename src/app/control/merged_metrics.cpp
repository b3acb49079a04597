#include "app/control/merged_metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "base/text.hpp"

namespace brood::app {
namespace {

std::string_view metric_name_in(std::string_view text) {
  const auto is_of_name = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == ':';
  };
  return {text.begin(), std::ranges::find_if_not(text, is_of_name)};
}

/// Past the end if there is none.
std::size_t closing_quote_in(std::string_view label) noexcept {
  auto end = std::min(label.find('"'), label.size()) + 1;
  while (end < label.size() && label[end] != '"') end += label[end] == '\\' ? 2U : 1U;
  return end;
}

/// Nothing if the line is no sample.
std::optional<std::string> with_worker_label(std::string_view line, int slot) {
  const auto name = metric_name_in(line);
  auto rest = detail::trim(line.substr(name.size()));
  std::string labels;
  if (rest.starts_with('{')) {
    // Label by label, since a value may hold anything.
    for (rest = detail::trim(rest.substr(1)); !rest.starts_with('}');) {
      const auto end = closing_quote_in(rest);
      if (end >= rest.size()) return std::nullopt;
      labels.append(metric_name_in(rest) == "worker" ? ",exported_" : ",").append(rest.substr(0, end + 1));
      rest = detail::trim(rest.substr(end + 1));
      if (rest.starts_with(',')) rest = detail::trim(rest.substr(1));
    }
    rest = detail::trim(rest.substr(1));
  }
  if (name.empty() || rest.find_first_of("0123456789+-.NI") != 0) return std::nullopt;
  // An exemplar belongs to OpenMetrics.
  return fmt::format("{}{{worker=\"{}\"{}}} {}\n", name, slot, labels, detail::trim(rest.substr(0, rest.find('#'))));
}

}  // namespace

bool MergedMetrics::add(int slot, std::string_view page) {
  decltype(families_) own;
  std::string family;
  std::istringstream lines{std::string(page)};
  for (std::string whole; std::getline(lines, whole);) {
    const auto line = detail::trim(std::string_view(whole).substr(0, whole.find('\r')));
    constexpr auto opening = std::string_view("# HELP ").size();
    if (line.starts_with("# HELP ") || line.starts_with("# TYPE ")) {
      family = metric_name_in(line.substr(opening));
      own[family].comments.emplace(line.substr(0, opening), line);
    }
    if (line.empty() || line.starts_with('#')) continue;
    const auto sample = with_worker_label(line, slot);
    if (!sample) return false;
    const auto name = metric_name_in(line);
    const auto suffix = name.substr(std::min(family.size(), name.size()));
    if (!name.starts_with(family) || (!suffix.empty() && suffix != "_bucket" && suffix != "_sum" && suffix != "_count"))
      family = name;
    own[family].samples += *sample;
  }
  for (auto& [name, lines_of_family] : own) {
    families_[name].comments.merge(lines_of_family.comments);
    families_[name].samples += lines_of_family.samples;
  }
  return true;
}

std::string MergedMetrics::text() const {
  std::string page;
  for (const auto& [name, family] : families_) {
    for (const auto& [kind, line] : family.comments) page.append(line).push_back('\n');
    page += family.samples;
  }
  return page;
}

}  // namespace brood::app
