#pragma once

#include "supervise/restart_policy.hpp"
#include "supervise/supervision.hpp"

namespace brood::detail {

/// One worker as its supervisor sees it: whether it has come up, why it is of no more use, and how to end it.
class SupervisedWorker {
 public:
  /// What earlier workers in its slot have shown.
  struct Habit {
    std::optional<bool> listens{};
    /// How many addresses the last one opened as it started.
    std::size_t addresses = 0;
    std::string main_stream{};
  };

  struct Loss {
    RestartPolicy::Life life;
    /// "exited with code 1".
    std::string cause;
    /// The end of its stderr, where that is known.
    std::string last_words;
  };

  /// One that is `on_trial` must be ready in time even if the rules ask for no check.
  SupervisedWorker(std::shared_ptr<WorkerLink> worker, Supervision rules, Habit expected, bool on_trial);

  Task<> ready();
  /// Finishes when it has been ready for `min_uptime`.
  Task<> came_up();
  /// Finishes when it has died, left the cluster, closed its servers, failed to become ready, got stuck or outgrown
  /// its memory.
  Task<Loss> lost();
  /// Lets its requests finish until `drain_end`, lets its own handler for `signal` run, and kills it if it is
  /// still there `kill_timeout` later. False if it had to be killed. `idle_grace` is as for `WorkerLink::drain`.
  Task<bool> retire(int signal, Clock::time_point drain_end, std::optional<Duration> idle_grace);

  [[nodiscard]] Habit habit() const noexcept;
  [[nodiscard]] bool is_ready() const noexcept { return ready_since_.has_value(); }
  [[nodiscard]] bool has_listened() const noexcept { return first_listened_.has_value(); }
  /// Whether it was a server, and listens nowhere now.
  [[nodiscard]] bool has_closed() const noexcept { return is_server_ && link->shares.empty(); }
  [[nodiscard]] bool is_lost() const;
  [[nodiscard]] Duration uptime() const { return Clock::now() - started_; }
  /// Of one core, over the last second.
  [[nodiscard]] double cpu_share() const noexcept { return cpu_share_; }
  [[nodiscard]] const Supervision& rules() const noexcept { return rules_; }

  const std::shared_ptr<WorkerLink> link;
  std::vector<Listening> addresses;
  bool retiring = false;

 private:
  Task<> become_ready(bool limited);
  Task<> pass_checks(bool limited);
  Task<> pass_health_check();
  Task<> watch_vitals();
  Task<> left_cluster();
  Task<> until_listening(std::size_t count = 1);
  Task<> cope_with_refusal();
  void on_addresses_changed();
  void on_stopped_listening(const Listening& closed);
  void condemn(std::string cause);

  Supervision rules_;
  Habit expected_;
  Clock::time_point started_ = Clock::now();
  std::optional<Clock::time_point> ready_since_;
  std::optional<Clock::time_point> first_listened_;
  std::size_t addresses_at_start_ = 0;
  bool is_server_ = false;
  bool said_ready_ = false;
  double cpu_share_ = 0;
  /// Why it is not ready yet.
  std::string obstacle_;
  /// Why it must go, although it lives.
  std::optional<std::string> fault_;
  /// The last failure to listen, until the app has shown that it copes.
  std::optional<Error> listen_error_;
  Timer time_to_reopen_;
  Condition changed_;
  Task<> coping_;
  Event<Listening>::Subscription on_stopped_listening_;
  Event<Listening>::Subscription on_listening_;
  Event<Error>::Subscription on_listen_failed_;
  Event<Message>::Subscription on_message_;
  Event<>::Subscription on_disconnect_;
  Event<ExitStatus>::Subscription on_exit_;
  TaskGroup watchers_;
};

}  // namespace brood::detail
