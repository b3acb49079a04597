#pragma once

#include "app/control/managed_app.hpp"
#include "app/system/deployment.hpp"

namespace brood::app {

/// Turns `reload`, `promote`, `restart`, `rollback` and `scale` into rollouts, and remembers which releases were good.
/// Each call says what it did, or throws why not, and the log gets both.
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
  /// Gives the canary that share of the traffic. With all of it, its reload is finished.
  Task<std::string> promote(double share);
  Task<std::string> scale(unsigned workers);

  /// Of the last good release.
  [[nodiscard]] const Deployment& config() const noexcept { return releases_.current; }
  [[nodiscard]] const Releases& releases() const noexcept { return releases_; }
  /// The folder of the release that is being tried, during a canary.
  [[nodiscard]] const std::filesystem::path& canary_release() const noexcept { return canary_release_; }
  [[nodiscard]] unsigned successes() const noexcept { return successes_; }
  [[nodiscard]] unsigned failures() const noexcept { return failures_; }

  /// `releases` or the size may be another.
  Event<> changed;

 private:
  /// How a reload that outlasts its command has ended, once it has.
  struct Ending {
    Task<std::string> wait();

    std::optional<std::string> report;
    std::exception_ptr failure;
    Condition came;
  };

  Task<std::string> deploy_whole(Deploy request);
  Task<std::string> begin_canary(Deploy request);
  Task<> see_through(Deploy request, std::shared_ptr<Ending> ending);
  Task<std::string> canary_is_up(std::shared_ptr<Ending> ending);
  void refuse_canary_without_overlap(const AppConfig& fresh) const;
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
  /// Of the last canary that was asked for.
  std::shared_ptr<Ending> canary_ending_;
  std::filesystem::path canary_release_;
  TaskGroup canaries_;
};

}  // namespace brood::app
