#pragma once

#include "app/control/managed_app.hpp"
#include "app/system/deployment.hpp"

namespace brood::app {

/// Turns `reload`, `restart`, `rollback` and `scale` into rollouts, and remembers which releases were good. Each call
/// says what it did, or throws why not, and the log gets both.
class Deployer {
 public:
  using ReleaseMaker = Function<detail::ReleasePtr(const AppConfig&)>;

  /// `releases.current` is what the supervisor starts with.
  Deployer(Releases releases, std::string name, detail::Supervisor& supervisor, AppLog& log, History& history,
           ReleaseMaker make_release, OptionParser parse_options)
      : releases_(std::move(releases)),
        name_(std::move(name)),
        supervisor_(&supervisor),
        log_(&log),
        history_(&history),
        make_release_(std::move(make_release)),
        parse_options_(parse_options) {}

  Task<std::string> deploy(Deploy request);
  Task<std::string> scale(unsigned workers);

  /// Of the last good release.
  [[nodiscard]] const Deployment& config() const noexcept { return releases_.current; }
  [[nodiscard]] const Releases& releases() const noexcept { return releases_; }
  [[nodiscard]] unsigned successes() const noexcept { return successes_; }
  [[nodiscard]] unsigned failures() const noexcept { return failures_; }

  /// `releases` or the size may be another.
  Event<> changed;

 private:
  Task<Deployment> config_for(Deploy request);
  Task<std::string> carry_out(Deploy request, detail::Supervisor::Turn turn);
  [[nodiscard]] bool is_job(const AppConfig& app) const;
  std::string leave_to_next_run(Deployment fresh);
  void adopt(Deployment fresh, Deploy::Kind kind);

  Releases releases_;
  std::string name_;
  detail::Supervisor* supervisor_;
  AppLog* log_;
  History* history_;
  ReleaseMaker make_release_;
  OptionParser parse_options_;
  bool is_reloading_ = false;
  unsigned successes_ = 0;
  unsigned failures_ = 0;
};

}  // namespace brood::app
