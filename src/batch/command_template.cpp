#include "batch/command_template.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <brood/base/error.hpp>

#include "batch/shell_nesting.hpp"
#include "process/shell_quoting.hpp"

namespace brood::detail {
namespace {

Error unfit_command(std::string_view cause) {
  return {std::errc::invalid_argument, "cannot run", "the command", cause};
}

bool ends_command(std::string_view script) {
  return script.empty() || (script.find_last_of(";&|(") == script.size() - 1 && !script.ends_with("\\;"));
}

}  // namespace

CommandTemplate::CommandTemplate(const std::vector<std::string>& words, Form form, const InputColumns& columns)
    : form_(form) {
  if (words.empty() != (form == Form::commands))
    throw unfit_command(words.empty() ? "there is none; to run each input as a whole command, give --commands"
                                      : "with --commands each input is a whole command, so give no other");
  if (form == Form::commands) return;
  for (const auto& word : words) words_.push_back(parse_word(word, columns));
  const bool appends = std::ranges::all_of(words_, [](const Word& word) { return word.size() == 1; });
  if (form == Form::arguments) {
    if (appends) words_.push_back(parse_word("{}", columns));
    return;
  }
  auto script = fmt::format("{}", fmt::join(words, " "));
  if (appends) script.erase(script.find_last_not_of(" \t\r\n") + 1);
  words_ = {parse_script(appends ? script + " {}" : script, columns)};
  // The input would be a command, or part of a comment.
  if (appends && (ends_command(script) || words_.front().size() == 1))
    throw unfit_command("it does not end with a command to give the input to; write {} where that belongs");
}

CommandTemplate::Word CommandTemplate::parse_word(std::string_view text, const InputColumns& columns) {
  Word word(1);
  for (std::size_t at = 0; at < text.size();) {
    word.back().place = Place::at(text, at, columns);
    if (const auto& place = word.back().place) {
      at += place->text.size();
      word.emplace_back();
    } else {
      word.back().text += text[at++];
    }
  }
  return word;
}

CommandTemplate::Word CommandTemplate::parse_script(std::string_view script, const InputColumns& columns) {
  Word word(1);
  ShellNesting nesting;
  for (std::size_t at = 0; at < script.size();) {
    const auto place = nesting.is_in_comment() ? std::nullopt : Place::at(script, at, columns);
    const auto taken = script.substr(at, place ? place->text.size() : nesting.take(script.substr(at)));
    at += taken.size();
    if (!place) {
      word.back().text += taken;
      continue;
    }
    if (!place->is_count() && nesting.is_unquotable())
      throw unfit_command(
          fmt::format("{0} cannot be inside $(( )) or after a here-document; begin with x={0} and use $x", taken));
    word.back() = {word.back().text, place, nesting.quote(), nesting.is_unquotable()};
    word.emplace_back();
    nesting.pass_word();
  }
  return word;
}

/// Steps out of any quotes that are open at a place. Inside quotes, several values stay one word.
std::string CommandTemplate::fill_script(const JobValues& job, const Function<std::string(std::string)>& spell) const {
  std::string filled;
  for (const auto& [text, place, open_quote, is_unquotable] : words_.front()) {
    filled += text;
    if (!place) break;
    auto words = place->words_for(job);
    if (!is_unquotable) std::ranges::transform(words, words.begin(), std::cref(spell));
    const auto quote = is_unquotable ? "" : open_quote;
    filled += fmt::format("{0}{1}{0}", quote, fmt::join(words, quote.empty() ? " " : "' '"));
  }
  return filled;
}

std::vector<std::string> CommandTemplate::fill(const JobValues& job) const {
  if (form_ == Form::commands) return {"/bin/sh", "-c", "--", describe(job)};
  std::vector<std::string> filled;
  if (form_ == Form::script) {
    // The input reaches the shell as arguments, so even a place that is misjudged here cannot make it code.
    filled = {"/bin/sh", "-c", "", "sh"};
    std::string prelude;
    const auto script = fill_script(job, [&](std::string value) {
      filled.push_back(std::move(value));
      prelude += fmt::format("brood_{0}=${{{0}}}; ", filled.size() - 4);
      return fmt::format("\"${{brood_{}}}\"", filled.size() - 4);
    });
    filled[2] = prelude + script;
    return filled;
  }
  for (const auto& word : words_) {
    filled.emplace_back();
    for (const auto& part : word) {
      filled.back() += part.text;
      if (!part.place) break;
      const auto values = part.place->words_for(job);
      filled.back() += values.front();
      filled.insert(filled.end(), values.begin() + 1, values.end());
    }
  }
  return filled;
}

std::string CommandTemplate::describe(const JobValues& job) const {
  if (form_ == Form::commands) return fmt::format("{}", fmt::join(job.values, " "));
  if (form_ == Form::script) return fill_script(job, [](const std::string& value) { return quoted_for_shell(value); });
  auto words = fill(job);
  std::ranges::transform(words, words.begin(), quoted_for_shell);
  return fmt::format("{}", fmt::join(words, " "));
}

bool CommandTemplate::has_place(bool (*is_sought)(const Place&)) const {
  const auto has_it = [&](const Part& part) { return part.place && is_sought(*part.place); };
  return std::ranges::any_of(words_, [&](const Word& word) { return std::ranges::any_of(word, has_it); });
}

}  // namespace brood::detail
