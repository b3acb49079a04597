#include "app/config/shell_words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include <brood/base/error.hpp>

#include "process/shell_quoting.hpp"

namespace brood::app {
namespace {

constexpr std::string_view name_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";
constexpr std::string_view blanks = " \t";

std::size_t name_length(std::string_view text) noexcept {
  const bool starts_with_digit = !text.empty() && text.front() >= '0' && text.front() <= '9';
  return starts_with_digit ? 0 : std::min(text.find_first_not_of(name_letters), text.size());
}

class WordSplitter {
 public:
  WordSplitter(std::string_view command, const Env& env) : command_(command), rest_(command), env_(&env) {}

  std::vector<std::string> split() {
    for (bool after_blank = true; !rest_.empty();) {
      const char letter = take();
      const bool starts_word = std::exchange(after_blank, blanks.find(letter) != std::string_view::npos);
      if (after_blank) {
        end_word();
      } else if (letter == '\'') {
        append(take_until('\''));
      } else if (letter == '"') {
        read_double_quoted();
      } else if (letter == '\\') {
        append(std::string(1, take()));
      } else if (letter == '$') {
        append_unquoted(expand());
      } else if (letter == '#' && starts_word) {
        break;
      } else if (std::string_view("&|;<>()`*?\n").find(letter) != std::string_view::npos ||
                 (letter == '~' && starts_word)) {
        refuse(fmt::format("'{}' needs a shell", letter == '\n' ? "\\n" : std::string(1, letter)));
      } else {
        append({&letter, 1});
      }
    }
    end_word();
    return std::move(words_);
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(std::errc::invalid_argument, "read", fmt::format("`{}`", command_), cause);
  }

  char take() {
    if (rest_.empty()) refuse("it ends inside a quote or after a backslash");
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }

  std::string take_until(char closer) {
    std::string text;
    for (char letter = take(); letter != closer; letter = take()) text += letter;
    return text;
  }

  void read_double_quoted() {
    append("");
    for (char letter = take(); letter != '"'; letter = take()) {
      if (letter == '`') refuse("'`' needs a shell");
      if (letter == '$') {
        append(expand());
        continue;
      }
      if (letter == '\\' && rest_.find_first_of("$`\"\\") == 0) letter = take();
      append({&letter, 1});
    }
  }

  /// What follows a dollar sign.
  std::string expand() {
    if (const auto length = name_length(rest_)) {
      const auto name = rest_.substr(0, length);
      rest_.remove_prefix(length);
      return env_->get(name).value_or("");
    }
    if (rest_.empty() || rest_.find_first_of(" \t\"") == 0) return "$";
    if (take() != '{') refuse("this use of '$' needs a shell");
    const auto inside = take_until('}');
    const auto length = name_length(inside);
    const auto value = env_->get(inside.substr(0, length));
    const auto modifier = inside.substr(length);
    if (length == 0 || modifier.find_first_of("$`'\"\\") != std::string::npos) refuse("this use of '$' needs a shell");
    if (modifier.empty()) return value.value_or("");
    if (modifier.starts_with(":-")) return value && !value->empty() ? *value : modifier.substr(2);
    if (modifier.starts_with('-')) return value.value_or(modifier.substr(1));
    refuse("this use of '$' needs a shell");
  }

  void append_unquoted(std::string_view value) {
    if (word_ && is_assignment(*word_) && std::ranges::all_of(words_, is_assignment)) {
      append(value);
      return;
    }
    for (const char letter : value) {
      if (blanks.find(letter) != std::string_view::npos) {
        end_word();
      } else {
        append({&letter, 1});
      }
    }
  }

  void append(std::string_view text) { (word_ ? *word_ : word_.emplace()).append(text); }

  void end_word() {
    if (word_) words_.push_back(std::move(*word_));
    word_.reset();
  }

  std::string_view command_;
  std::string_view rest_;
  const Env* env_;
  std::optional<std::string> word_;
  std::vector<std::string> words_;
};

/// The position of the quote that closes the one at `at`, or else the end.
std::size_t closing_quote(std::string_view line, std::size_t at) noexcept {
  const char quote = line[at];
  for (++at; at < line.size() && line[at] != quote; ++at) {
    if (line[at] == '\\' && quote != '\'') ++at;
  }
  return at;
}

constexpr std::string_view white_space = " \t\n\r\f\v";

bool is_quote(char letter) noexcept { return letter == '"' || letter == '\''; }

std::size_t pm2_word_length(std::string_view text) noexcept {
  const auto name = std::min(text.find_first_of(white_space), text.find_first_of("\"'="));
  const auto opening = name > 0 && name < text.size() && text[name] == '=' ? name + 1 : 0;
  if (opening < text.size() && is_quote(text[opening])) {
    if (const auto closing = text.find(text[opening], opening + 1); closing != std::string_view::npos)
      return closing + 1;
  }
  return std::min(text.find_first_of(white_space), text.size());
}

}  // namespace

std::vector<std::string_view> split_shell_steps(std::string_view line) {
  std::vector<std::string_view> steps;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    const bool is_and = line.substr(at).starts_with("&&");
    if (letter == '#' && (at == start || blanks.find(line[at - 1]) != std::string_view::npos)) break;
    if (letter == '\\' || line.substr(at).starts_with(">&")) {
      ++at;
    } else if (is_quote(letter) || letter == '`') {
      at = closing_quote(line, at);
    } else if (letter == '(' || letter == ')') {
      depth += letter == '(' ? 1 : -1;
    } else if (depth == 0 && (is_and || letter == ';')) {
      steps.push_back(line.substr(start, at - start));
      at += static_cast<std::size_t>(is_and);
      start = at + 1;
    } else if (depth == 0 && letter == '&') {
      throw Error(std::errc::invalid_argument, "read", fmt::format("`{}`", line), "'&' needs a shell");
    }
  }
  if (steps.empty() || !detail::trim(line.substr(start)).empty()) steps.push_back(line.substr(start));
  return steps;
}

std::string join_shell_words(const std::vector<std::string>& words) {
  std::string line;
  for (const auto& word : words) line.append(line.empty() ? "" : " ").append(detail::quoted_for_shell(word));
  return line;
}

std::vector<std::string> split_pm2_words(std::string_view text) {
  std::vector<std::string> words;
  for (auto at = text.find_first_not_of(white_space); at < text.size(); at = text.find_first_not_of(white_space)) {
    auto word = text.substr(at, pm2_word_length(text.substr(at)));
    text.remove_prefix(at + word.size());
    if (is_quote(word.front()) && word.back() == word.front()) word = word.substr(1, word.size() - 2);
    if (word.find_first_not_of(white_space) != std::string_view::npos) words.emplace_back(word);
  }
  return words;
}

bool is_assignment(std::string_view word) noexcept {
  const auto length = name_length(word);
  return length > 0 && word.substr(length).starts_with('=');
}

std::vector<std::string> split_shell_words(std::string_view command, const Env& env) {
  return WordSplitter(command, env).split();
}

}  // namespace brood::app
