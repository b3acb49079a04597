#pragma once

#include <brood/base/env.hpp>

namespace brood::app {

/// Reads NAME=value lines as Node's `--env-file` does: `export`, comments, and three kinds of quote, which may span
/// lines. Where Node would skip a line in silence, this throws an `Error` that gives `file` and the line's number.
Env parse_env_file(std::string_view text, std::string_view file);

}  // namespace brood::app
