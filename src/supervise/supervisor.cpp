#include "supervise/supervisor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <brood/core/join.hpp>
#include <brood/core/signal.hpp>

#include "base/cgroup.hpp"
#include "base/descriptor_limit.hpp"
#include "base/seconds.hpp"
#include "base/text.hpp"
#include "supervise/aftermath.hpp"

namespace brood::detail {
namespace {

using namespace std::chrono_literals;

/// How often the core takes a step while something is under way.
constexpr Duration busy_step_period = 20ms;
/// How often workers are asked for their counts then.
constexpr Duration busy_poll_period = 50ms;
/// For both, during a canary, which may last for days.
constexpr Duration canary_period = 200ms;

Task<std::string> stderr_of(std::vector<WorkerPtr> workers) {
  for (const auto& worker : workers) {
    if (!worker || !worker->seen.stderr_tail) continue;
    auto text = co_await worker->seen.stderr_tail->read(worker->seen.exit.has_value());
    if (!worker->seen.stack.empty()) text.insert(0, worker->seen.stack + (text.empty() ? "" : "\n"));
    if (!text.empty()) co_return text;
  }
  co_return "";
}

}  // namespace

Task<bool> Supervisor::run() {
  const auto on_interrupt = on_signal(SIGINT, [this](int signal) { on_stop_signal(signal, 0s); });
  const auto on_terminate = on_signal(SIGTERM, [this](int signal) { on_stop_signal(signal, rules().stop_delay); });
  allow_all_descriptors();
  primary_->expects_replacements = true;
  co_await race(drive(), stop_gracefully());
  if (!stop_signal_ && fleet().is_hopeless())
    throw Error(std::errc::no_child_process, "the app did not start", "", "it " + fleet().last_lost()->life.why);
  const auto has_failed = [](const Fleet::Slot& slot) { return slot.last_result && !slot.last_result->ok; };
  if (!stop_signal_ && std::ranges::any_of(fleet().slots(), has_failed)) co_return false;
  co_return !killed_any_ && std::ranges::none_of(stopped_, &SupervisedWorker::must_be_killed);
}

Task<> Supervisor::drive() {
  while (true) {
    const auto now = Clock::now();
    step(now);
    auto pause = examined_at_ + examination_period() - now;
    if (next_run_) pause = std::min<Duration>(pause, *next_run_ - std::chrono::system_clock::now());
    if (!core_.is_steady(now) || is_changing() || is_stopping())
      pause = only_has_a_canary(now) ? canary_period : busy_step_period;
    const auto alarm = set_timeout([this] { news_.notify_all(); }, pause);
    co_await news_;
    co_await immediate();  // For the news of every worker that has some.
  }
}

Duration Supervisor::examination_period() const noexcept {
  return rules().stuck_timeout > 0s ? std::min<Duration>(1s, rules().stuck_timeout / 4) : 1s;
}

bool Supervisor::only_has_a_canary(TimePoint now) const {
  return canary() != nullptr &&
         std::ranges::all_of(fleet().workers(), [&](const WorkerPtr& worker) { return worker->has_come_up(now); });
}

void Supervisor::step(TimePoint now) {
  const bool examines = now - examined_at_ >= examination_period();
  if (examines) examined_at_ = now;
  for (auto& driver : drivers_) {
    driver.observe(now);
    if (examines) driver.examine(examination_period(), now);
  }
  if (examines) oom_watch_.look();
  keep_schedule();
  const bool needs_room =
      !core_.is_rolling_out() && std::ranges::any_of(fleet().workers(), &SupervisedWorker::is_over_memory);
  core_.step(
      {.is_free_to_replace = !is_changing(), .spare_memory = needs_room ? Cgroup::own().spare_memory() : std::nullopt},
      now);
  launch_new_workers();
  for (auto& driver : drivers_) direct(driver, now);
  balance_round_ = core_.balance_round();
  primary_->awaits_replacements = core_.is_rolling_out();
  primary_->review_addresses();
  // Only now that it gets no more clients.
  for (auto& driver : drivers_) driver.obey(now);
  drivers_.remove_if([](const WorkerDriver& driver) { return driver.worker()->life.state == WorkerState::gone; });
  for (const auto& line : core_.take_notices()) events.notice.emit(line);
  for (const auto& worker : std::vector(fleet().workers())) {
    if (worker->life.state == WorkerState::gone) events.gone.emit(worker);
  }
  if (examines) events.examined.emit();
  stepped_.notify_all();
}

// By the wall clock, which is read at every step, so that one which is set or was suspended is followed.
void Supervisor::keep_schedule() {
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const bool is_due = next_run_ && now >= *next_run_;
  if (is_due) core_.run_schedule();
  // A small step back must not repeat a run, and a large one must not put the next one off.
  if (!is_due && schedule_ == rules().restart.schedule && now > scheduled_at_ - 3h) return;
  schedule_ = rules().restart.schedule;
  scheduled_at_ = now;
  next_run_ = schedule_.empty() ? std::nullopt : std::optional(Schedule::parse(schedule_).next_after(now));
}

void Supervisor::launch_new_workers() {
  for (const auto& worker : fleet().workers()) {
    if (worker->id <= last_launched_) continue;
    last_launched_ = worker->id;
    try {
      drivers_.emplace_back(worker, worker->release->launch(static_cast<int>(worker->slot)), news_, oom_watch_);
    } catch (const Error& error) {
      worker->seen.note_refusal(error.what(), Clock::now());
      worker->seen.exit = "did not start";
    }
  }
}

void Supervisor::direct(WorkerDriver& driver, TimePoint now) {
  const auto& worker = *driver.worker();
  primary_->admit(*driver.link(), core_.admission_of(worker));
  auto terms = core_.traffic_terms_of(worker);
  if (balance_round_ != core_.balance_round()) terms.close_count = worker.surplus_clients;
  // A sticky client would only come back to the same worker, and a dispatched one is not tied to any.
  if (primary_->sticky || std::ranges::all_of(driver.link()->shares, &WorkerLink::Share::takes_requests))
    terms = {.reads_datagrams = terms.reads_datagrams, .times_requests = terms.times_requests};
  const bool is_watched = core_.is_rolling_out() || (worker.life.is_leaving() && !worker.lingers(now));
  const auto period = canary() != nullptr && !worker.life.is_leaving() ? canary_period : busy_poll_period;
  driver.poll(terms, is_watched ? now - period : examined_at_, now);
}

Task<> Supervisor::came_up() {
  while (!fleet().has_come_up()) co_await stepped_;
}

void Supervisor::refuse_if_stopping() const {
  if (is_vacated_) throw RolloutError("has moved to a new supervisor", "ask again");
  if (is_stopping()) throw RolloutError("is stopping", "its workers can no longer be changed");
}

Task<Supervisor::Turn> Supervisor::take_turn() {
  while (is_changing()) {
    if (canary() != nullptr && !canary()->is_promoted)
      throw RolloutError("has a canary", "end that first, with `brood promote` or `brood rollback`");
    co_await stepped_;
  }
  *is_turn_taken_ = true;
  news_.notify_all();
  Turn turn(is_turn_taken_.get(), [is_taken = is_turn_taken_](void*) { *is_taken = false; });
  while (core_.is_rolling_out()) co_await stepped_;  // A sick worker is being replaced.
  refuse_if_stopping();
  co_return turn;
}

Task<RolloutOutcome> Supervisor::roll_out(Rollout rollout) {
  refuse_if_stopping();
  const auto began = Clock::now();
  const auto run = core_.begin(rollout, began);
  while (core_.is_rolling_out()) co_await stepped_;
  const auto& outcome = run->outcome();
  if (!outcome.failure) co_return outcome;
  refuse_if_stopping();
  const auto departures = co_await see_off(outcome.retired);
  co_await within(until_slots_settle(began), rules().ready_timeout);
  const auto errors = co_await stderr_of(outcome.suspects);
  throw RolloutError(describe_survivors(fleet(), *rollout.release, began),
                     join_clauses({*outcome.failure, departures}) + (errors.empty() ? "" : "\n") + errors);
}

// So that what is said of a slot whose worker is being started again is still true when it is read.
Task<> Supervisor::until_slots_settle(TimePoint since) {
  const auto before = fleet().slots();
  for (std::size_t number = 0; number < before.size(); ++number) {
    const auto is_settled = [&] {
      const auto& slot = fleet().slots()[number];
      return is_stopping() || fleet().has_ended(number) || slot.restarts > before[number].restarts ||
             (slot.worker && (slot.worker->life.started < since || slot.worker->has_come_up(Clock::now())));
    };
    while (!is_settled()) co_await stepped_;
  }
}

Task<std::vector<WorkerPtr>> Supervisor::scale(unsigned workers) {
  const auto size = fleet().slots().size();
  if (workers <= size) co_return core_.shrink(workers, Clock::now());
  const Rollout growth{.release = fleet().slots().back().release, .first = size, .end = workers};
  co_return (co_await roll_out(growth)).retired;
}

void Supervisor::set_next_release(const ReleasePtr& release) {
  for (std::size_t slot = 0; slot < fleet().slots().size(); ++slot) core_.slot(slot).release = release;
}

bool Supervisor::abort_rollout(std::string why) {
  news_.notify_all();
  return core_.abort_rollout(std::move(why), Clock::now());
}

void Supervisor::promote(double share) {
  core_.promote(share, Clock::now());
  news_.notify_all();
}

Task<std::string> Supervisor::see_off(std::vector<WorkerPtr> retired) {
  for (const auto& worker : retired) {
    while (worker->life.state != WorkerState::gone && !worker->lingers(Clock::now()) && !is_stopping())
      co_await stepped_;
  }
  co_return describe_departures(retired);
}

std::vector<WorkerPtr> Supervisor::vacate(Departure departure) {
  is_vacated_ = true;
  news_.notify_all();
  return core_.vacate(departure, Clock::now());
}

void Supervisor::refill() {
  is_vacated_ = false;
  news_.notify_all();
  core_.refill();
}

void Supervisor::end_when_empty() {
  ends_when_empty_ = true;
  news_.notify_all();
}

void Supervisor::resume_schedule(Schedule::Time next_run) {
  schedule_ = rules().restart.schedule;
  next_run_ = next_run;
}

std::string Supervisor::describe_stop() const { return describe_departures(stopped_); }

Task<std::string> Supervisor::last_stderr() const { return stderr_of({fleet().last_lost()}); }

void Supervisor::stop() {
  if (!stop_signal_) on_stop_signal(rules().stop_signal, 0s);
  stop_delay_ = 0s;
}

void Supervisor::on_stop_signal(int signal, Duration delay) {
  news_.notify_all();
  if (!std::exchange(stop_signal_, stop_signal_.value_or(signal))) {
    stop_asked_at_ = Clock::now();
    stop_delay_ = delay;
    const auto when = delay > 0s ? fmt::format("in {} s, ", in_seconds(delay)) : "";
    events.notice.emit(fmt::format("stopping {}once requests have finished; a second signal stops at once", when));
    return;
  }
  // `timeout` and npm each turn one stop into two signals, a moment apart.
  if (Clock::now() - stop_asked_at_ < 50ms) return;
  stop_delay_ = 0s;
  core_.stop_starting(Clock::now());
  for (const auto& driver : drivers_) killed_any_ |= driver.link()->process.kill(SIGKILL);
}

Task<> Supervisor::stop_gracefully() {
  while (!is_stopping()) co_await stepped_;
  has_begun_to_stop_ = true;
  events.stopping.emit();
  while (Clock::now() < stop_asked_at_ + stop_delay_) co_await stepped_;
  const auto began = Clock::now();
  core_.stop_starting(began);
  primary_->expects_replacements = false;
  news_.notify_all();
  co_await within(primary_->seal(), rules().drain_timeout / 2);
  core_.retire_all(stop_signal_.value_or(SIGTERM), began, Clock::now());
  for (const auto& driver : drivers_) stopped_.push_back(driver.worker());
  news_.notify_all();
  while (!drivers_.empty()) co_await stepped_;
  // After an upgrade the sockets are not sealed, and slow clients keep nobody waiting.
  const auto limit = ends_when_empty_ && !stop_signal_ ? rules().request_timeout : rules().drain_timeout;
  co_await within(primary_->clients_gone(), began + limit - Clock::now());
}

}  // namespace brood::detail
