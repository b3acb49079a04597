#include "batch/command_template.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <brood/base/error.hpp>

#include "batch/shell_nesting.hpp"
#include "process/shell_quoting.hpp"

namespace brood::detail {
namespace {

constexpr std::array<std::string_view, 6> places{"{}", "{.}", "{/}", "{//}", "{/.}", "{#}"};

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

std::string value_for(std::size_t place, std::string_view input, std::uint64_t number) {
  switch (place) {
    case 0: return std::string(input);
    case 1: return std::string(without_extension(input));
    case 2: return std::string(last_part(input));
    case 3: return std::string(folder_of(input));
    case 4: return std::string(without_extension(last_part(input)));
    default: return std::to_string(number);
  }
}

/// Which place the text begins with, or `places.size()`.
std::size_t place_at(std::string_view text) {
  if (!text.starts_with('{')) return places.size();
  return static_cast<std::size_t>(std::ranges::find_if(places, [&](auto place) { return text.starts_with(place); }) -
                                  places.begin());
}

bool has_place(std::string_view word) {
  return std::ranges::any_of(places, [&](auto place) { return word.find(place) != std::string_view::npos; });
}

Error unfit_script(std::string_view cause) { return {std::errc::invalid_argument, "cannot run", "the script", cause}; }

/// Puts `word(place)` at each place for the input, stepping out of any quotes that are open there.
template <class Word>
std::string fill_script(std::string_view script, std::uint64_t number, const Word& word) {
  std::string filled;
  for (ShellNesting nesting; !script.empty();) {
    const auto place = nesting.is_in_comment() ? places.size() : place_at(script);
    const auto taken = script.substr(0, place < places.size() ? places[place].size() : nesting.take(script));
    script.remove_prefix(taken.size());
    if (place == places.size()) {
      filled += taken;
      continue;
    }
    if (taken != "{#}" && nesting.is_unquotable())
      throw unfit_script(
          fmt::format("{0} cannot be inside $(( )) or after a here-document; begin with x={0} and use $x", taken));
    filled += nesting.is_unquotable() ? std::to_string(number) : nesting.quote() + word(place) + nesting.quote();
    nesting.pass_word();
  }
  return filled;
}

/// Refuses a script after which the input would be a command, or part of a comment.
std::string with_input_appended(std::string script) {
  script.erase(script.find_last_not_of(" \t\r\n") + 1);
  const bool ends_command =
      script.empty() || (script.find_last_of(";&|(") == script.size() - 1 && !script.ends_with("\\;"));
  script += " {}";
  if (ends_command || fill_script(script, 0, [](std::size_t) { return ""; }) == script)
    throw unfit_script("it does not end with a command to give the input to; write {} where that belongs");
  return script;
}

}  // namespace

CommandTemplate::CommandTemplate(std::vector<std::string> words, bool shell) : words_(std::move(words)), shell_(shell) {
  if (words_.empty()) throw Error(std::errc::invalid_argument, "cannot run", "the jobs", "there is no command");
  const bool appends = std::ranges::none_of(words_, has_place);
  if (!shell_) {
    if (appends) words_.emplace_back(places.front());
    return;
  }
  const auto script = fmt::format("{}", fmt::join(words_, " "));
  words_ = {appends ? with_input_appended(script) : script};
  (void)describe("", 0);  // So that a script which cannot be filled is refused before any job runs.
}

std::vector<std::string> CommandTemplate::fill(std::string_view input, std::uint64_t number) const {
  std::vector<std::string> filled;
  if (shell_) {
    // The input reaches the shell as arguments, so even a place that is misjudged here cannot make it code.
    filled = {"/bin/sh", "-c", "", "sh"};
    std::string prelude;
    const auto script = fill_script(words_.front(), number, [&](std::size_t place) {
      filled.push_back(value_for(place, input, number));
      prelude += fmt::format("brood_{0}=${{{0}}}; ", filled.size() - 4);
      return fmt::format("\"${{brood_{}}}\"", filled.size() - 4);
    });
    filled[2] = prelude + script;
    return filled;
  }
  for (std::string_view word : words_) {
    auto& argument = filled.emplace_back();
    while (!word.empty()) {
      const auto place = place_at(word);
      argument += place < places.size() ? value_for(place, input, number) : std::string(1, word.front());
      word.remove_prefix(place < places.size() ? places[place].size() : 1);
    }
  }
  return filled;
}

std::string CommandTemplate::describe(std::string_view input, std::uint64_t number) const {
  if (shell_)
    return fill_script(words_.front(), number,
                       [&](std::size_t place) { return quoted_for_shell(value_for(place, input, number)); });
  auto words = fill(input, number);
  std::ranges::transform(words, words.begin(), quoted_for_shell);
  return fmt::format("{}", fmt::join(words, " "));
}

bool CommandTemplate::uses(std::string_view place) const {
  return std::ranges::any_of(words_, [&](const auto& word) { return word.find(place) != std::string::npos; });
}

bool CommandTemplate::has_fixed_program() const { return shell_ || !has_place(words_.front()); }

}  // namespace brood::detail
