#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <brood/base/env.hpp>

namespace brood::app {

/// Splits one simple command as a POSIX shell does: quotes, backslashes, `$NAME`, `${NAME}` and
/// `${NAME:-default}`. Anything that needs a real shell, such as `&&`, a pipe or a glob, is an `Error`.
std::vector<std::string> split_shell_words(std::string_view command, const Env& env);

/// Whether the word has the form NAME=value.
bool is_assignment(std::string_view word) noexcept;

}  // namespace brood::app
