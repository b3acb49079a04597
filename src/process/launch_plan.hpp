#pragma once

#include "process/child_stdio.hpp"
#include "process/launcher.hpp"

namespace brood::detail {

inline constexpr std::string_view channel_fd_variable = "NODE_CHANNEL_FD";
inline constexpr std::string_view serialization_variable = "NODE_CHANNEL_SERIALIZATION_MODE";
inline constexpr std::string_view worker_id_variable = "NODE_UNIQUE_ID";

/// As one word for a POSIX shell.
std::string quoted_for_shell(std::string_view word);

/// What Node's options come to.
LaunchPlan plan_launch(std::string_view program, const Args& args, const ProcessOptions& options,
                       const ChildStdio& stdio);

/// The absolute path of what a launch would run.
std::optional<std::string> find_program(const std::string& name, const Env& env);

/// Whether the file is a binary that the kernel runs, rather than a script.
bool is_native_program(const std::string& path);

}  // namespace brood::detail
