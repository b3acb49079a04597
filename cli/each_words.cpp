#include "each_words.hpp"

#include <algorithm>

#include <brood/base/error.hpp>

namespace brood::cli {

EachWords::EachWords(std::vector<std::string> words, const std::string& separator) {
  const auto refusal = [](const std::string& word, std::string_view advice) {
    return Error(std::errc::invalid_argument, "cannot use", "'" + word + "'", advice);
  };
  // The lists may come first, with the command after a `--`.
  const auto dashes = std::ranges::find(words, "--");
  if (dashes != words.end() && words.front() == separator) {
    std::ranges::rotate(words, dashes + 1);
    words.pop_back();
  }

  for (auto& word : words) {
    if (word == separator + '+') throw refusal(word, "pair the lists with paste, and give --colsep '\\t'");
    if (separator == ":::" && (word == "::::" || word == "::::+"))
      throw refusal(word, "give one file with --input, or several lists as ::: $(cat FILE)");
    if (word == separator) {
      lists.emplace_back();
    } else {
      (lists.empty() ? command : lists.back()).push_back(std::move(word));
    }
  }
  if (std::ranges::any_of(lists, &std::vector<std::string>::empty))
    throw refusal(separator, "no value follows it; to pass it to the command, choose another with --arg-sep");
  for (const auto& word : command) {
    if (const auto start = word.find("{=");
        start != std::string::npos && word.find("=}", start + 2) != std::string::npos)
      throw refusal("{= =}", "there is no Perl; with --shell, write $(printf %s {} | sed ...)");
  }
}

}  // namespace brood::cli
