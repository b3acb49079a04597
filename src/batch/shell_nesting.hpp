#pragma once

#include <string>
#include <utility>

namespace brood::detail {

/// Follows a shell script's quotes, brackets, backticks and comments.
class ShellNesting {
 public:
  /// Gives the length of what it has taken from the start of the text.
  std::size_t take(std::string_view text) {
    const char letter = text.front();
    const char last = std::exchange(last_, letter);
    const char open = open_.empty() ? ')' : open_.back();
    is_after_here_document_ |= letter == '\n' && announces_here_document_;
    if (is_closed_by(letter)) {
      open_.pop_back();
    } else if (open == '\'' || open == '\n') {
      return 1;
    } else if (letter == '\\' || text.starts_with("$(")) {
      if (letter == '$') open_ += text.starts_with("$((") ? arithmetic : ')';
      return 2;
    } else if (letter == '`' || (open != '"' && (letter == '"' || letter == '\''))) {
      open_ += letter;
    } else if (open != '"' && letter == '(') {
      open_ += open == arithmetic ? arithmetic : ')';
    } else if (open != '"' && letter == '{' && last == '$') {
      open_ += '}';
    } else if (open == ')' || open == '`') {
      take_in_command(text, last);
    }
    return 1;
  }

  /// For a word that was not given to `take`.
  void pass_word() noexcept { last_ = 'x'; }

  /// The quote that is open here, if any.
  [[nodiscard]] std::string quote() const {
    return open_.ends_with('"') || open_.ends_with('\'') ? open_.substr(open_.size() - 1) : "";
  }
  [[nodiscard]] bool is_in_comment() const noexcept { return open_.ends_with('\n'); }
  /// Whether quotes may not mean here what they usually do.
  [[nodiscard]] bool is_unquotable() const noexcept {
    const auto innermost = open_.find_last_not_of("\"'}");
    return is_after_here_document_ || (innermost != std::string::npos && open_[innermost] == arithmetic);
  }

 private:
  static constexpr char arithmetic = '+';

  [[nodiscard]] bool is_closed_by(char letter) const noexcept {
    return !open_.empty() && letter == (open_.back() == arithmetic ? ')' : open_.back());
  }

  void take_in_command(std::string_view text, char last) {
    if (text.front() == '#' && std::string_view(" \t\n;&|(").find(last) != std::string_view::npos) open_ += '\n';
    announces_here_document_ |= text.starts_with("<<");
  }

  /// What will close each thing that is open, or `arithmetic` for a bracket of that.
  std::string open_;
  char last_ = ' ';
  bool announces_here_document_ = false;
  bool is_after_here_document_ = false;
};

}  // namespace brood::detail
