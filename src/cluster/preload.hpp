#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cluster/primary.hpp"

namespace brood::detail {

/// The scripts of node/preload as one, which the build puts in the binary.
extern const std::string_view preload_source;

/// Makes Node load the preload before the app. Call it for each launch: temporary folders get cleaned.
void add_preload(WorkerCommand& worker);

void prepend_node_options(Env& env, const std::vector<std::string>& options);

}  // namespace brood::detail
