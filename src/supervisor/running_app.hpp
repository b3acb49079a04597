#pragma once

#include "cluster/supervisor.hpp"
#include "store/host.hpp"
#include "supervisor/announcer.hpp"
#include "supervisor/app.hpp"
#include "supervisor/claimed_name.hpp"
#include "supervisor/service_manager.hpp"
#include "supervisor/status.hpp"
#include "supervisor/systemd_unit.hpp"

namespace brood::supervisor {

/// How this supervisor was started.
struct Invocation {
  ConfigSource source;
  /// Those of `brood` that would start this one app in the foreground, in `cwd`.
  std::vector<std::string> arguments;
  std::filesystem::path cwd;
  ServiceManager manager;
  bool detached = false;
  bool shares_terminal = false;
};

/// One app under `brood cluster`: its workers, its log, and what the other commands can ask of it.
class RunningApp {
 public:
  RunningApp(App app, Invocation invocation);

  /// Until it is stopped. False if a worker had to be killed. Throws if the app never came up.
  Task<bool> run(const Function<void()>& on_ready);

  /// Each says in one line what it did, or throws why not. The log gets both.
  Task<std::string> reload(detail::Supervisor::Manner manner);
  Task<std::string> scale(unsigned workers);
  void stop() { supervisor_.stop(); }

  [[nodiscard]] AppStatus status() const;
  [[nodiscard]] std::string unit() const { return systemd_unit(app_, invocation_.arguments, invocation_.cwd); }
  /// The one that serves, if any does.
  [[nodiscard]] std::shared_ptr<detail::WorkerLink> worker_in(int slot) const;
  [[nodiscard]] AppLog& log() noexcept { return log_; }

 private:
  Task<bool> supervise(const Function<void()>& on_ready);
  std::shared_ptr<const detail::Release> release_of(const App& app);
  Task<> announce_when_up(const Function<void()>& on_ready);
  Task<> reload_unasked();
  Task<> reload_on_changes();

  App app_;
  Invocation invocation_;
  ClaimedName name_;
  LogConfig log_config_;
  AppLog log_;
  Announcer announcer_;
  std::shared_ptr<detail::StoreHost> store_;
  detail::Primary primary_;
  detail::Supervisor supervisor_;
  Clock::time_point started_ = Clock::now();
  std::optional<std::string> metrics_url_;
  bool is_up_ = false;
  unsigned reloads_ = 0;
  unsigned failed_reloads_ = 0;
};

}  // namespace brood::supervisor
