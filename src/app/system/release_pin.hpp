#pragma once

#include "app/system/deployment.hpp"

namespace brood::app {

/// What a release's workers run, as data. With it another supervisor runs the same, although the links or the
/// variables have changed since.
struct ReleasePin {
  static ReleasePin of(const Deployment& release);

  /// The rules and the fixed settings stay those of `fresh`.
  [[nodiscard]] Deployment applied_to(Deployment fresh, OptionParser parse_options) const;

  AppLaunch launch;
  std::string program;
  std::vector<std::string> args;
  std::string cwd;
  Env env;
  std::optional<uid_t> uid;
  std::optional<gid_t> gid;
  bool speaks_cluster = true;
  bool has_channel = true;
  bool fork_mode = false;
  bool preload = false;
  unsigned workers = 1;
  std::filesystem::path logical_entry;
  std::filesystem::path entry;
  std::filesystem::path release_link;
  std::filesystem::path release;
  BROOD_FIELDS(launch, program, args, cwd, env, uid, gid, speaks_cluster, has_channel, fork_mode, preload, workers,
               logical_entry, entry, release_link, release)
};

}  // namespace brood::app
