#pragma once

#include <deque>

#include "app/config/app_config.hpp"
#include "app/control/managed_app.hpp"

namespace brood::app {

/// Turns `reload`, `restart`, `rollback` and `scale` into rollouts, and remembers which releases were good. Each call
/// says what it did, or throws why not, and the log gets both.
class Deployer {
 public:
  using ReleaseMaker = Function<detail::ReleasePtr(const AppConfig&)>;

  /// `config` is what the supervisor starts with.
  Deployer(AppConfig config, std::string name, detail::Supervisor& supervisor, AppLog& log, History& history,
           ReleaseMaker make_release)
      : config_(std::move(config)),
        name_(std::move(name)),
        supervisor_(&supervisor),
        log_(&log),
        history_(&history),
        make_release_(std::move(make_release)) {}

  Task<std::string> deploy(Deploy request);
  Task<std::string> scale(unsigned workers);

  /// Of the last good release.
  [[nodiscard]] const AppConfig& config() const noexcept { return config_; }
  [[nodiscard]] unsigned successes() const noexcept { return successes_; }
  [[nodiscard]] unsigned failures() const noexcept { return failures_; }

 private:
  Task<AppConfig> config_for(Deploy request);
  Task<std::string> carry_out(Deploy request, detail::Supervisor::Turn turn);
  void adopt(AppConfig fresh, Deploy::Kind kind);

  AppConfig config_;
  std::string name_;
  detail::Supervisor* supervisor_;
  AppLog* log_;
  History* history_;
  ReleaseMaker make_release_;
  /// The good releases before this one, oldest first.
  std::deque<AppConfig> earlier_;
  /// What the last failed reload tried, or the last rollback left.
  std::optional<AppConfig> rejected_;
  bool is_reloading_ = false;
  unsigned successes_ = 0;
  unsigned failures_ = 0;
};

}  // namespace brood::app
