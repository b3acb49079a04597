#pragma once

#include "app/control/status.hpp"
#include "app/logs/app_log.hpp"
#include "supervise/supervisor.hpp"

namespace brood::app {

/// What the control socket and the metrics port can ask of a running app.
class ManagedApp {
 public:
  ManagedApp() = default;
  ManagedApp(const ManagedApp&) = delete;
  ManagedApp& operator=(const ManagedApp&) = delete;
  virtual ~ManagedApp() = default;

  /// Each says in one line what it did, or throws why not. The log gets both.
  virtual Task<std::string> reload(detail::Supervisor::Manner manner) = 0;
  virtual Task<std::string> scale(unsigned workers) = 0;
  virtual void stop() = 0;

  [[nodiscard]] virtual AppStatus status() const = 0;
  [[nodiscard]] virtual std::string unit() const = 0;
  /// The one that serves, if any does.
  [[nodiscard]] virtual std::shared_ptr<detail::WorkerLink> worker_in(int slot) const = 0;
  [[nodiscard]] virtual AppLog& log() noexcept = 0;
};

}  // namespace brood::app
