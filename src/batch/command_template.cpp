#include "batch/command_template.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <brood/core/error.hpp>

#include "process/launch_plan.hpp"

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

/// Follows a script's quotes, brackets and backticks.
class ShellNesting {
 public:
  /// Gives the length of what it has taken from the start of the text.
  std::size_t take(std::string_view text) {
    const char letter = text.front();
    const char closer = closers_.empty() ? '\0' : closers_.back();
    if (letter == closer) {
      closers_.pop_back();
    } else if (closer == '\'') {
      return 1;
    } else if (letter == '\\' || text.starts_with("$(")) {
      if (letter == '$') closers_ += ')';
      return 2;
    } else if (letter == '`' || (closer != '"' && (letter == '"' || letter == '\'' || letter == '('))) {
      closers_ += letter == '(' ? ')' : letter;
    }
    return 1;
  }

  /// The quote that is open here, if any.
  [[nodiscard]] std::string quote() const {
    return closers_.ends_with('"') || closers_.ends_with('\'') ? closers_.substr(closers_.size() - 1) : "";
  }

 private:
  std::string closers_;
};

/// Puts `word(place)` at each place, stepping out of any quotes that are open there.
template <class Word>
std::string fill_script(std::string_view script, const Word& word) {
  std::string filled;
  for (ShellNesting nesting; !script.empty();) {
    const auto place = place_at(script);
    const auto taken = script.substr(0, place < places.size() ? places[place].size() : nesting.take(script));
    filled += place < places.size() ? nesting.quote() + word(place) + nesting.quote() : std::string(taken);
    script.remove_prefix(taken.size());
  }
  return filled;
}

}  // namespace

CommandTemplate::CommandTemplate(std::vector<std::string> words, bool shell) : words_(std::move(words)), shell_(shell) {
  if (words_.empty()) throw Error(std::errc::invalid_argument, "cannot run", "the jobs", "there is no command");
  if (std::ranges::none_of(words_, has_place)) words_.emplace_back(places.front());
  if (shell_) words_ = {fmt::format("{}", fmt::join(words_, " "))};
}

std::vector<std::string> CommandTemplate::fill(std::string_view input, std::uint64_t number) const {
  std::vector<std::string> filled;
  if (shell_) {
    // The input reaches the shell as arguments, so even a place that is misjudged here cannot make it code.
    filled = {"/bin/sh", "-c", "", "sh"};
    std::string prelude;
    const auto script = fill_script(words_.front(), [&](std::size_t place) {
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
    return fill_script(words_.front(),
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
