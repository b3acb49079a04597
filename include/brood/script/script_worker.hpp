#pragma once

#include <brood/thread/worker.hpp>
#include <brood/value/foreign_error.hpp>

namespace brood {

struct ScriptOptions {
  /// The script is source text, not the name of a file.
  bool eval = false;
  /// As for any worker.
  Borrowed<Env> env{};
  bool share_env = false;
};

/// Runs a script that was written for Node's `worker_threads` on a JavaScript engine of its own. Link
/// `brood::script` for it.
///
/// The script can compute and exchange messages; it has none of Node's other modules. It is not a sandbox.
/// `terminate` stops even an endless loop, and an uncaught error arrives as a `ForeignError`.
[[nodiscard]] Worker<Value> script_worker(std::string script, Value worker_data = {},
                                          const ScriptOptions& options = {});

}  // namespace brood
