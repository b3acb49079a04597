#pragma once

#include "app/control/control_socket.hpp"
#include "app/system/record.hpp"

namespace brood::app {

/// An app that runs, or that is remembered, or both.
struct KnownApp {
  /// Throws if it does not run.
  AppConnection& supervisor();
  /// Nothing if it does not run. An app may end at any time after it was listed; this then describes it as it is now.
  Task<std::optional<Value>> ask_if_running(const ControlRequest& request);
  /// Throws if it has no record.
  AppRecord& remembered();

  std::string name;
  std::optional<AppConnection> running;
  std::optional<AppRecord> record;
};

/// This user's apps.
class KnownApps {
 public:
  /// Which apps "all" means.
  using Filter = bool (*)(const KnownApp&);
  static bool is_running(const KnownApp& app) noexcept { return app.running.has_value(); }
  static bool is_any(const KnownApp& /*app*/) noexcept { return true; }

  static Task<KnownApps> list();

  /// By its name, or its supervisor's pid. Null if there is none.
  [[nodiscard]] KnownApp* find(const std::string& name);
  /// The same, but it throws. An empty name is the only one that runs, or else the only one that is remembered.
  KnownApp& get(const std::string& name);
  /// Each once. No name is an empty one, and "all" is those that pass the filter, unless an app is called that.
  std::vector<KnownApp*> select(const std::vector<std::string>& names, Filter is_in_all);
  std::vector<KnownApp*> all(Filter is_wanted);

  /// A line for each record that cannot be read.
  std::vector<std::string> faults;

 private:
  /// By name.
  std::vector<KnownApp> apps_;
};

}  // namespace brood::app
