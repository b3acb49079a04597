#pragma once

#include <brood/base/function.hpp>

namespace brood::detail {

/// Calls `action`, which must not throw, on a thread that lives as long as the process, and waits for it.
void run_on_lasting_thread(const Function<void()>& action);

}  // namespace brood::detail
