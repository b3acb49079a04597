#pragma once

#include "app/config/app_config.hpp"
#include "app/control/claimed_name.hpp"
#include "app/control/fleet_status.hpp"
#include "app/control/managed_app.hpp"
#include "app/deployer.hpp"
#include "app/inspector_ports.hpp"
#include "app/logs/announcer.hpp"
#include "app/system/service_manager.hpp"
#include "app/system/systemd_unit.hpp"
#include "store/host/host.hpp"
#include "supervise/supervisor.hpp"

namespace brood::app {

/// How this supervisor was started.
struct Invocation {
  ServiceManager manager;
  bool shares_terminal = false;
};

/// One app under `brood cluster`: its workers, its log, and what the other commands can ask of it.
class RunningApp final : public ManagedApp {
 public:
  RunningApp(const AppConfig& config, Invocation invocation);

  /// Until it is stopped. False if a worker had to be killed. Throws if the app never came up.
  Task<bool> run(const Function<void()>& on_ready);

  Task<std::string> deploy(Deploy request) override { return deployer_.deploy(request); }
  Task<std::string> scale(unsigned workers) override { return deployer_.scale(workers); }
  void stop() override { supervisor_.stop(); }
  [[nodiscard]] AppStatus status() const override;
  [[nodiscard]] std::string unit() const override { return systemd_unit(config()); }
  [[nodiscard]] detail::Supervisor& supervisor() noexcept override { return supervisor_; }
  [[nodiscard]] History& history() noexcept override { return history_; }
  [[nodiscard]] AppLog& log() noexcept override { return log_; }

 private:
  Task<bool> supervise(const Function<void()>& on_ready);
  [[nodiscard]] const AppConfig& config() const noexcept { return deployer_.config(); }
  void warn_of_heap_limits();
  detail::ReleasePtr release_of(const AppConfig& config);
  Task<> announce_when_up(const Function<void()>& on_ready);
  Task<> reload_unasked(Deploy::Kind kind);
  Task<> reload_on_changes();

  Invocation invocation_;
  ClaimedName name_;
  AppLog log_;
  Announcer announcer_;
  std::shared_ptr<detail::StoreHost> store_;
  detail::Primary primary_;
  InspectorPorts inspector_ports_;
  detail::Supervisor supervisor_;
  FleetStatus fleet_status_;
  History history_;
  Deployer deployer_;
  Clock::time_point started_ = Clock::now();
  std::optional<std::string> metrics_url_;
  bool is_up_ = false;
  bool has_said_ready_ = false;
};

}  // namespace brood::app
