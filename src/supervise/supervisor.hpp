#pragma once

#include <list>

#include "cluster/primary.hpp"
#include "supervise/schedule.hpp"
#include "supervise/supervisor_core.hpp"
#include "supervise/worker_driver.hpp"

namespace brood::detail {

/// "the app goes on as it was: the new worker 0 did not come up: ...", and then the end of the new workers' stderr.
struct RolloutError : Error {
  RolloutError(std::string_view what_serves, std::string_view cause)
      : Error(std::errc::operation_canceled, "the app", what_serves, cause) {}
};

/// Keeps a worker in every slot until SIGINT or SIGTERM, then stops them gracefully. A second signal kills them.
/// `SupervisorCore` makes the decisions; this gives it the time and the news, and does what it says.
class Supervisor {
 public:
  struct Events {
    /// One line for the operator.
    Event<std::string> notice;
    Event<> stopping;
    Event<WorkerPtr> gone;
    /// Every second or so, when the workers' memory and CPU time have been read.
    Event<> examined;
  };

  /// The right to change the workers, which the next in line gets when this is destroyed.
  using Turn = std::shared_ptr<void>;

  /// The release's workers must be those of `primary`.
  Supervisor(Primary& primary, unsigned workers, const ReleasePtr& release)
      : primary_(&primary), core_(workers, release) {}

  /// Finishes when every worker has gone, and says whether all went in good order. A job ends it by
  /// finishing. Throws if the app never came up.
  Task<bool> run();
  /// Finishes when the app has come up, and no slot is still on its first try.
  Task<> came_up();
  /// As the first signal does, with no delay.
  void stop();

  /// Throws if the app is stopping, or a canary has the turn. Hold it over `roll_out` and `scale`.
  Task<Turn> take_turn();
  /// Finishes when the new workers have their slots, or throws a `RolloutError`.
  Task<RolloutOutcome> roll_out(Rollout rollout);
  /// Gives the workers that it retired.
  Task<std::vector<WorkerPtr>> scale(unsigned workers);
  /// For a job: its next run is of this release, and none is started for it now.
  void set_next_release(const ReleasePtr& release);
  /// Fails the rollout that is running, if one is.
  bool abort_rollout(std::string why);
  /// While there is a `canary`. See `RolloutRun::promote`.
  void promote(double share);
  /// Waits until each has gone, or has only long requests left. Says what was cut and who still drains, if anything.
  Task<std::string> see_off(std::vector<WorkerPtr> retired);

  // For handing the app to another supervisor, with the turn held:

  /// Retires every worker and gives them. None is started, and no turn is given, until `refill`.
  std::vector<WorkerPtr> vacate(Departure departure);
  void refill();
  /// `run` is to finish once those workers have gone.
  void end_when_empty();
  /// Before `run`: the other supervisor has not made the run that is due then.
  void resume_schedule(Schedule::Time next_run);
  void restore_result(std::size_t slot, Fleet::Result result) { core_.slot(slot).last_result = std::move(result); }
  /// Finishes when the core has taken its next step.
  Task<> next_step() { co_await stepped_; }

  [[nodiscard]] const Fleet& fleet() const noexcept { return core_.fleet(); }
  [[nodiscard]] const Supervision& rules() const noexcept { return fleet().slots().front().release->rules; }
  [[nodiscard]] const std::list<WorkerDriver>& drivers() const noexcept { return drivers_; }
  [[nodiscard]] const Canary* canary() const noexcept { return core_.canary(); }
  [[nodiscard]] bool is_vacated() const noexcept { return is_vacated_; }
  [[nodiscard]] bool is_changing() const noexcept { return *is_turn_taken_; }
  [[nodiscard]] bool is_stopping() const noexcept {
    return has_begun_to_stop_ || stop_signal_.has_value() || fleet().is_hopeless() ||
           (fleet().has_finished() && !is_changing()) || (ends_when_empty_ && drivers_.empty());
  }
  [[nodiscard]] std::optional<Schedule::Time> next_run() const noexcept { return next_run_; }
  /// Once `run` has finished: what the stop cut, if anything.
  [[nodiscard]] std::string describe_stop() const;
  /// The end of the stderr of the worker that was lost last.
  [[nodiscard]] Task<std::string> last_stderr() const;

  Events events;

 private:
  Task<> drive();
  void step(TimePoint now);
  void keep_schedule();
  void launch_new_workers();
  void direct(WorkerDriver& driver, TimePoint now);
  [[nodiscard]] Duration examination_period() const noexcept;
  [[nodiscard]] bool only_has_a_canary(TimePoint now) const;
  void refuse_if_stopping() const;
  Task<> until_slots_settle(TimePoint since);
  Task<> stop_gracefully();
  void on_stop_signal(int signal, Duration delay);

  Primary* primary_;
  SupervisorCore core_;
  /// There is something for the core to look at.
  Condition news_;
  /// The core has taken a step.
  Condition stepped_;
  std::list<WorkerDriver> drivers_;
  int last_launched_ = 0;
  TimePoint examined_at_{};
  OomWatch oom_watch_;
  /// As it was when `next_run_` was worked out.
  std::string schedule_;
  Schedule::Time scheduled_at_{};
  std::optional<Schedule::Time> next_run_;
  unsigned balance_round_ = 0;
  /// Shared with the turn, which may outlive this.
  std::shared_ptr<bool> is_turn_taken_ = std::make_shared<bool>(false);
  std::optional<int> stop_signal_;
  TimePoint stop_asked_at_{};
  Duration stop_delay_{};
  std::vector<WorkerPtr> stopped_;
  bool has_begun_to_stop_ = false;
  bool is_vacated_ = false;
  bool ends_when_empty_ = false;
  bool killed_any_ = false;
};

}  // namespace brood::detail
