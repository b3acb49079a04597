#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include <brood/base/fd.hpp>

namespace brood::detail {

struct LaunchPlan {
  std::string program;
  /// The folders, as a PATH has them, where a program with no slash is looked for.
  std::string search_path;
  std::vector<std::string> argv;
  /// "NAME=value" for each.
  std::vector<std::string> env;
  std::string cwd;
  /// For each of the child's descriptors, one of ours, or -1 to leave it closed. All others are closed.
  std::vector<int> fds;
  std::optional<uid_t> uid;
  std::optional<gid_t> gid;
  bool new_session = false;
  bool new_group = false;
  bool die_with_parent = false;
  /// With `new_session`: one of our descriptors, which is to be its controlling terminal.
  int terminal = -1;
};

struct Launched {
  pid_t pid;
  /// Readable once the child has exited.
  Fd pidfd;
};

/// Starts a program, or throws an `Error` that names the step that failed. The child shares this process's
/// memory until it executes, so the cost does not depend on how much there is.
Launched launch(const LaunchPlan& plan);

}  // namespace brood::detail
