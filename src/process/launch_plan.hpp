#pragma once

#include "process/child_stdio.hpp"
#include "process/launcher.hpp"

namespace brood::detail {

inline constexpr std::string_view channel_fd_variable = "NODE_CHANNEL_FD";
inline constexpr std::string_view serialization_variable = "NODE_CHANNEL_SERIALIZATION_MODE";
inline constexpr std::string_view worker_id_variable = "NODE_UNIQUE_ID";

/// What Node's options come to.
LaunchPlan plan_launch(std::string_view program, const Args& args, const ProcessOptions& options,
                       const ChildStdio& stdio);

}  // namespace brood::detail
