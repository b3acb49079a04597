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
  /// Makes an empty `err` mean where `out` would have gone by default.
  bool keeps_err_apart = false;
  /// Gets both streams as well.
  std::string combined;
  /// Whether each slot has files of its own, as out-0.log for out.log.
  bool per_slot = false;
  /// For each file, with its rotated ones.
  std::uint64_t max_size = std::uint64_t{100} << 20;
  /// How to write the time on each of the app's lines, as for `format_date`. Empty: not at all.
  std::string date_format;
  /// Whether each line becomes a JSON object, which names the app as `app_name`.
  bool as_json = false;
  std::string app_name;
  /// Holds each worker's pid while it lives, as app-0.pid for app.pid.
  std::string pid_file;

  friend bool operator==(const LogConfig&, const LogConfig&) = default;
};

/// The files whose change reloads an app, where they are named and not left to Brood.
struct WatchList {
  /// Where the patterns begin. A pattern that matches a folder takes in all that is below it.
  std::filesystem::path base;
  std::vector<std::string> patterns;
  std::vector<std::string> ignored;
  bool skips_hidden = true;
  bool follows_links = true;
  /// How many levels of folders below a match count.
  std::optional<unsigned> depth;
  Duration delay{};

  friend bool operator==(const WatchList&, const WatchList&) = default;
};

/// The variables that tell a worker which one it is.
struct SlotVariables {
  /// Holds the slot's number.
  std::string instance = "NODE_APP_INSTANCE";
  /// Has the slot's number added to it.
  std::string incremented;
  /// Whether to set `pm_id` and `instances`.
  bool as_in_pm2 = false;
};

enum class ExecMode : std::uint8_t {
  cluster,
  /// Not a cluster's worker, and never beside its replacement. Only a Node program has its ports held.
  fork,
  cluster_if_node,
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
  /// What `path` and `args` amount to, as a line for a shell, if there may be a Node program behind it: "npm start".
  std::string command_line;
  /// Whether a folder is for Node to load, and not a package with a start script.
  bool loads_folder = false;
  std::string node = "node";
  /// For a plain script. Empty: what its name suggests. "none": it runs by itself.
  std::string interpreter;
  /// For Node, or for the interpreter.
  std::vector<std::string> node_args;
  /// These replace the supervisor's own variables, which in turn replace those of the files.
  Env env;
  std::vector<std::filesystem::path> env_files;
  /// The supervisor's variables that the app does not get, as patterns for `fnmatch`.
  std::vector<std::string> withheld_variables;
  SlotVariables slot_variables;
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
  /// Where to listen for a plain app.
  std::optional<Address> port;
  ExecMode mode = ExecMode::cluster;
  bool watch = false;
  std::optional<WatchList> watch_list;
  /// Empty: what the app's environment says, or else "disk".
  std::string store;
  std::uint64_t store_max_size = StoreOptions().max_size;

  LogConfig logs;
  std::optional<Address> metrics;
  /// Things for the operator to know at the start.
  std::vector<std::string> caveats;
};

}  // namespace brood::app
