#pragma once

#include "app/control/control_listener.hpp"
#include "app/control/fleet_status.hpp"
#include "app/control/metrics_server.hpp"
#include "app/deployer.hpp"
#include "app/inspector_ports.hpp"
#include "app/logs/announcer.hpp"
#include "app/system/recorder.hpp"
#include "app/system/systemd_unit.hpp"
#include "app/upgrade/predecessor.hpp"
#include "app/upgrade/successor.hpp"
#include "store/host/host.hpp"
#include "supervise/supervisor.hpp"

namespace brood::app {

/// What a supervisor begins with.
struct AppStart {
  Releases releases;
  Invocation invocation;
  OptionParser parse_options = nullptr;
  /// For an app that has run before: what it was called then, and its size.
  std::optional<std::string> name{};
  std::optional<unsigned> workers{};
  /// At an upgrade. It must outlive the app.
  Predecessor* predecessor = nullptr;
};

/// One app under `brood cluster`: its workers, its log, and what the other commands can ask of it.
class RunningApp final : public ManagedApp {
 public:
  /// A successor whose guardian this process must become, for the sake of whoever started it.
  struct Ward {
    std::string program;
    std::string app;
    pid_t pid;
  };

  explicit RunningApp(const AppStart& start);

  /// Until it is stopped, or has handed the app over. False if a worker had to be killed. Throws if the app never came
  /// up.
  Task<bool> run(const Function<void()>& on_ready);
  [[nodiscard]] const std::optional<Ward>& ward() const noexcept { return ward_; }

  Task<std::string> deploy(Deploy request) override { return deployer_.deploy(request); }
  Task<std::string> promote(double share) override { return deployer_.promote(share); }
  Task<std::string> scale(unsigned workers) override { return deployer_.scale(workers); }
  Task<std::string> upgrade(std::string program) override;
  void stop() override;
  [[nodiscard]] bool has_moved() const noexcept override { return has_handed_over_; }
  [[nodiscard]] AppStatus status() const override;
  [[nodiscard]] const detail::Primary& primary() const noexcept override { return primary_; }
  [[nodiscard]] std::string unit() const override { return systemd_unit(config()); }
  [[nodiscard]] std::string store_socket() const override { return store_->socket_path(); }
  [[nodiscard]] detail::Supervisor& supervisor() noexcept override { return supervisor_; }
  [[nodiscard]] History& history() noexcept override { return history_; }
  [[nodiscard]] AppLog& log() noexcept override { return log_; }

 private:
  Task<bool> supervise(const Function<void()>& on_ready);
  Task<> prepare_first_start();
  Task<> check_redis();
  /// Answers commands, signals and changed files, and serves the metrics.
  void attend(Fd control_socket, Listener metrics);
  [[nodiscard]] const Deployment& config() const noexcept { return deployer_.config(); }
  void warn_of_heap_limits();
  detail::ReleasePtr release_of(const AppConfig& config);
  Task<> announce_when_up(const Function<void()>& on_ready);
  Task<> reload_unasked(Deploy::Kind kind);
  Task<> reload_on_changes();
  void on_hang_up();
  /// Only a detached app has a record.
  void save_record();

  // These are in running_app_upgrade.cpp.
  [[nodiscard]] bool has_app() const noexcept { return control_ && !has_handed_over_; }
  Task<Handover> prepare_handover();
  Task<std::string> step_down(std::string program, std::vector<detail::WorkerPtr> retired);
  Task<> follow_successor();
  Task<> take_over(detail::Supervisor::Turn turn);
  Task<> outlast_predecessor();

  /// First, so that the successor does not open the store until this one's host has closed it.
  std::optional<Successor> successor_;
  Predecessor* predecessor_;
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
  Recorder recorder_;
  Deployer deployer_;
  Clock::time_point started_ = Clock::now();
  std::optional<ControlListener> control_;
  std::optional<MetricsServer> metrics_;
  std::optional<Ward> ward_;
  bool is_up_ = false;
  bool has_said_ready_ = false;
  bool has_handed_over_ = false;
  TaskGroup outlasting_;
  TaskGroup duties_;
};

}  // namespace brood::app
