#pragma once

#include <stop_token>
#include <thread>

#include <brood/base/function.hpp>

#include "base/thread_env.hpp"

namespace brood::detail {

/// What a thread that Brood starts knows of itself.
struct ThreadIdentity {
  /// With the next free id.
  static ThreadIdentity make(std::shared_ptr<ThreadEnv> env, std::stop_token stop);

  int id = 0;
  std::shared_ptr<ThreadEnv> env;
  std::stop_token stop;
};

/// Throws an `Error` if the system has no thread to give.
std::thread start_thread(ThreadIdentity identity, Function<void()> main);

/// Failing a worker's loop with this ends the worker with a code, and is no error.
struct WorkerExit {
  int code;
};

/// Node's `process.exitCode`, for this worker.
int& exit_code_when_idle() noexcept;

}  // namespace brood::detail
