#pragma once

#include "app/config/app_options.hpp"

namespace brood::app {

/// Who an app's workers run as.
struct WorkerUser {
  /// None where it is this process's own.
  std::optional<uid_t> uid;
  std::optional<gid_t> gid;
  /// HOME, USER and LOGNAME, for another user.
  Env env;
};

/// Each is a name, a number, or empty for this process's own. A user brings their primary group. Throws if there is
/// no such user or group, or this process may not run workers as them.
WorkerUser find_worker_user(const std::string& user, const std::string& group);

}  // namespace brood::app
