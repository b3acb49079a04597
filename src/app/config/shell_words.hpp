#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <brood/base/env.hpp>

namespace brood::app {

/// Splits one simple command as a POSIX shell does: quotes, backslashes, `$NAME`, `${NAME}` and
/// `${NAME:-default}`. Anything that needs a real shell, such as `&&`, a pipe or a glob, is an `Error`.
std::vector<std::string> split_shell_words(std::string_view command, const Env& env);

/// Splits a line at each `&&` and `;` that is outside quotes and brackets. The pieces point into the line.
/// A job in the background is an `Error`.
std::vector<std::string_view> split_shell_steps(std::string_view line);

/// A line from which a shell would get these words.
std::string join_shell_words(const std::vector<std::string>& words);

/// Splits at white space as pm2 does, where only quotes are special: those round a whole word are taken off, and those
/// of NAME="a b" stay.
std::vector<std::string> split_pm2_words(std::string_view text);

/// Whether the word has the form NAME=value.
bool is_assignment(std::string_view word) noexcept;

}  // namespace brood::app
