#pragma once

#include <sys/types.h>

#include "app/system/service_manager.hpp"

namespace brood::app {

/// How an app was started, which holds for each of its supervisors.
struct Invocation {
  /// One that has a guardian has no `notify_socket`, since the guardian speaks for it.
  ServiceManager manager;
  /// A service manager runs it.
  bool is_service = false;
  bool shares_terminal = false;
  /// The process that passes signals on to the supervisor, and waits for it. 0 if there is none.
  pid_t guardian = 0;
  BROOD_FIELDS(manager, is_service, shares_terminal, guardian)
};

}  // namespace brood::app
