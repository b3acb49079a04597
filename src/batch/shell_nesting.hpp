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
    const char closer = closers_.empty() ? '\0' : closers_.back();
    const bool starts_word = std::string_view(" \t\n;&|(").find(std::exchange(last_, letter)) != std::string_view::npos;
    const bool is_code = closer != '\'' && closer != '"' && closer != '\n';
    is_after_here_document_ |= letter == '\n' && announces_here_document_;
    if (closers_.ends_with(letter)) {
      closers_.pop_back();
      if (closers_.size() < arithmetic_depth_) arithmetic_depth_ = 0;
    } else if (closer == '\'' || closer == '\n') {
      return 1;
    } else if (letter == '\\' || text.starts_with("$(")) {
      if (letter == '$') closers_ += ')';
      if (text.starts_with("$((") && arithmetic_depth_ == 0) arithmetic_depth_ = closers_.size();
      return 2;
    } else if (letter == '`' || (is_code && (letter == '"' || letter == '\'' || letter == '('))) {
      closers_ += letter == '(' ? ')' : letter;
    } else if (is_code && arithmetic_depth_ == 0) {
      if (letter == '#' && starts_word) closers_ += '\n';
      announces_here_document_ |= text.starts_with("<<");
    }
    return 1;
  }

  /// For a word that was not given to `take`.
  void pass_word() noexcept { last_ = 'x'; }

  /// The quote that is open here, if any.
  [[nodiscard]] std::string quote() const {
    return closers_.ends_with('"') || closers_.ends_with('\'') ? closers_.substr(closers_.size() - 1) : "";
  }
  [[nodiscard]] bool is_in_comment() const noexcept { return closers_.ends_with('\n'); }
  /// Whether quotes may not mean here what they usually do.
  [[nodiscard]] bool is_unquotable() const noexcept { return arithmetic_depth_ > 0 || is_after_here_document_; }

 private:
  std::string closers_;
  std::size_t arithmetic_depth_ = 0;
  char last_ = ' ';
  bool announces_here_document_ = false;
  bool is_after_here_document_ = false;
};

}  // namespace brood::detail
