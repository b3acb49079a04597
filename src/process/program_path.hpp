#pragma once

#include <brood/base/env.hpp>

namespace brood::detail {

/// Its PATH, or else the usual folders.
std::string search_path_of(const Env& env);

/// The folders of a PATH, each joined to `program`.
std::vector<std::string> candidate_paths(const std::string& program, const std::string& folders);

/// The absolute path of what a launch would run.
std::optional<std::string> find_program(const std::string& name, const Env& env);

/// Whether the file is a binary that the kernel runs, rather than a script.
bool is_native_program(const std::string& path);

}  // namespace brood::detail
