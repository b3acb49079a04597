#pragma once

#include <filesystem>

#include <brood/store/store.hpp>

#include "cluster/primary.hpp"
#include "supervise/supervision.hpp"

namespace brood::app {

inline constexpr unsigned most_workers = 1024;

struct LogConfig {
  /// Empty: this process's own stdout.
  std::string out;
  /// Empty: with `out` if that is a file, or else this process's own stderr.
  std::string err;
  /// For each of the two, with its rotated files.
  std::uint64_t max_size = std::uint64_t{100} << 20;

  friend bool operator==(const LogConfig&, const LogConfig&) = default;
};

/// What the user asked for, on the command line or in an ecosystem file.
struct AppOptions {
  /// Which app of an ecosystem file this is, whatever --name calls it.
  std::string key;
  /// Empty: named after its package or file.
  std::string name;
  /// A script, a package's folder or a program.
  std::string path;
  std::vector<std::string> args;
  /// Absolute, with its symbolic links left for each reload to follow.
  std::filesystem::path cwd;
  /// For a package, what to run instead of its start script: "npm", "run", "serve".
  std::vector<std::string> package_command;
  std::string node = "node";
  /// For a plain script. Empty: what its name suggests. "none": it runs by itself.
  std::string interpreter;
  /// For Node, or for the interpreter.
  std::vector<std::string> node_args;
  /// These replace the supervisor's own variables, which in turn replace those of the files.
  Env env;
  std::vector<std::filesystem::path> env_files;
  /// Names or numbers. Empty: the supervisor's own, or for the group the user's.
  std::string user;
  std::string group;

  /// 0: one for each usable core, or just one if it is plain.
  unsigned workers = 0;
  cluster::Policy policy = detail::policy_from_environment();
  std::optional<detail::Sticky> sticky;
  detail::Supervision rules;
  bool preload = true;
  bool plain = false;
  /// Whether a plain app can `process.send` even though nobody waits for "ready".
  bool wants_channel = false;
  bool watch = false;
  /// Empty: what the app's environment says, or else "disk".
  std::string store;
  std::uint64_t store_max_size = StoreOptions().max_size;

  LogConfig logs;
  std::optional<Address> metrics;
  /// Things for the operator to know at the start.
  std::vector<std::string> caveats;
};

}  // namespace brood::app
