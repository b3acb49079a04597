#pragma once

#include "app/control/history.hpp"
#include "app/control/status.hpp"
#include "app/logs/app_log.hpp"
#include "app/system/app_launch.hpp"
#include "supervise/supervisor.hpp"

namespace brood::app {

/// A request to put an app's workers on other code.
struct Deploy {
  /// `watch` is a reload for a developer who has saved a file.
  enum class Kind : std::uint8_t { reload, watch, restart, rollback };

  Kind kind = Kind::reload;
  bool rolling = false;
  /// The new workers need only come up.
  bool force = false;
  /// Replaces the app's command line, though not its variables. With no `env_name` it keeps the one that it has. A
  /// reload that has one leaves a job to finish its run.
  std::optional<AppLaunch> launch{};
  /// Added to those of the app.
  Env variables{};
  /// For a reload: the share of the traffic at which it stops, and is left running.
  std::optional<double> canary_share{};
};

/// What the control socket and the metrics port can ask of a running app.
class ManagedApp {
 public:
  ManagedApp() = default;
  ManagedApp(const ManagedApp&) = delete;
  ManagedApp& operator=(const ManagedApp&) = delete;
  virtual ~ManagedApp() = default;

  /// Each says in one line what it did, or throws why not. The log gets both.
  virtual Task<std::string> deploy(Deploy request) = 0;
  virtual Task<std::string> promote(double share) = 0;
  virtual Task<std::string> scale(unsigned workers) = 0;
  virtual Task<std::string> upgrade(std::string program) = 0;
  /// For good: `resurrect` does not undo it.
  virtual void stop() = 0;

  /// An upgrade has given the app to another supervisor.
  [[nodiscard]] virtual bool has_moved() const noexcept = 0;
  [[nodiscard]] virtual AppStatus status() const = 0;
  [[nodiscard]] virtual const detail::Primary& primary() const noexcept = 0;
  [[nodiscard]] virtual std::string unit() const = 0;
  /// Where its store's host listens.
  [[nodiscard]] virtual std::string store_socket() const = 0;
  [[nodiscard]] virtual detail::Supervisor& supervisor() noexcept = 0;
  [[nodiscard]] virtual History& history() noexcept = 0;
  [[nodiscard]] virtual AppLog& log() noexcept = 0;

  /// Its workers have all gone, with what that cut, if anything.
  Event<std::string> stopped;
};

}  // namespace brood::app
