#pragma once

#include "cluster/link/worker_link.hpp"

namespace brood::detail {

/// The JavaScript stack of a Node worker whose loop is blocked, or nothing if it does not answer within two seconds.
/// It opens the worker's inspector, so the worker must have a private one, and should be killed afterwards.
Task<std::string> stack_of_stuck(std::shared_ptr<WorkerLink> worker);

}  // namespace brood::detail
