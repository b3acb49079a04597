#pragma once

// A pool's worker that has a process run its jobs. The two exchange these messages, in `advanced` mode:
//   to the process    {name, args}
//   from it           {brood: "ready"}, {brood: "result", value}, {brood: "error", error}; anything else is progress

#include <string>
#include <string_view>
#include <vector>

#include <brood/base/env.hpp>

namespace brood::detail {

class PoolWorker;

inline constexpr std::string_view pool_worker_variable = "BROOD_POOL_WORKER";

/// The text of node/pool_worker.cjs, which the build puts in the library.
extern const std::string_view node_pool_worker_source;

struct JobProcessCommand {
  std::string program;
  std::vector<std::string> args;
  Env env;
};

JobProcessCommand own_program_command(void (*init)());
JobProcessCommand node_command(std::string_view script);

void run_jobs_in_process(PoolWorker& worker, const JobProcessCommand& command);

}  // namespace brood::detail
