#pragma once

#include "pool/job_process.hpp"

namespace brood::detail {

/// A pool with no workers yet, and the one thread that will drive all of their processes.
std::shared_ptr<PoolCore> make_process_pool(std::size_t max_queue, JobProcessCommand command);

}  // namespace brood::detail
