#include "supervise/supervisor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <brood/core/join.hpp>
#include <brood/core/signal.hpp>

#include "base/descriptor_limit.hpp"

namespace brood::detail {
namespace {

std::string describe_restart(std::optional<Duration> delay) {
  if (!delay) return "";
  if (*delay == Duration::zero()) return "; replacing it";
  return fmt::format("; replacing it in {} ms", *delay / std::chrono::milliseconds(1));
}

}  // namespace

Supervisor::Supervisor(Primary& primary, unsigned workers, const std::shared_ptr<const Release>& release)
    : primary_(&primary), policy_(workers), slots_(workers) {
  for (auto& slot : slots_) slot.release = release;
}

Task<bool> Supervisor::run() {
  const auto on_interrupt = on_signal(SIGINT, [this](int signal) { on_stop_signal(signal); });
  const auto on_terminate = on_signal(SIGTERM, [this](int signal) { on_stop_signal(signal); });
  allow_all_descriptors();
  primary_->expects_replacements = true;
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) slots_[slot].keeper = keep_filled(slot);
  while (!stop_signal_ && !policy_.hopeless()) co_await changed_;
  co_await stop_gracefully();
  if (!stop_signal_) throw Error(std::errc::no_child_process, "the app did not start", "", "it " + last_loss_.cause);
  co_return !killed_any_;
}

Task<> Supervisor::came_up() {
  const auto has_tried = [](const Slot& slot) { return slot.came_up || slot.restarts > 0; };
  while (!policy_.came_up() || !std::ranges::all_of(slots_, has_tried)) co_await changed_;
}

unsigned Supervisor::restarts(int slot) const noexcept {
  return std::cmp_less(slot, slots_.size()) ? slots_[static_cast<std::size_t>(slot)].restarts : 0;
}

void Supervisor::stop() {
  if (!stop_signal_) on_stop_signal(slots_.front().release->rules.stop_signal);
}

void Supervisor::on_stop_signal(int signal) {
  changed_.notify_all();
  if (!std::exchange(stop_signal_, stop_signal_.value_or(signal))) {
    stop_began_ = Clock::now();
    events.notice.emit("stopping once requests have finished; a second signal stops at once");
    return;
  }
  // `timeout` and npm each turn one stop into two signals, a moment apart.
  if (Clock::now() - stop_began_ < std::chrono::milliseconds(50)) return;
  for (const auto& worker : workers_) killed_any_ |= worker->link->process.kill(SIGKILL);
}

Supervisor::WorkerPtr Supervisor::start_worker(const Release& release, std::size_t slot, std::optional<int> trial) {
  auto link = release.launch(static_cast<int>(slot));
  // One that is checked by itself is admitted by itself, so it can share a socket with no other.
  const bool is_checked = release.rules.checks_readiness();
  link->cohort = is_checked ? ++cohort_ : trial.value_or(serving_cohort_);
  link->admitted = !is_checked && !trial;
  const auto habit = slot < slots_.size() ? slots_[slot].habit : SupervisedWorker::Habit();
  return workers_.emplace_back(
      std::make_shared<SupervisedWorker>(std::move(link), release.rules, habit, trial.has_value()));
}

Task<> Supervisor::keep_filled(std::size_t slot) {
  while (true) {
    const auto loss = co_await run_worker(slot);
    const auto delay = policy_.after_death(slot, loss.life);
    last_loss_ = loss;
    ++slots_[slot].restarts;
    // What blocks an app at its start blocks every slot, and is said once, by `run`.
    const bool said_later = !delay && loss.life.blocked;
    if (!said_later) events.notice.emit(fmt::format("worker {} {}{}", slot, loss.cause, describe_restart(delay)));
    changed_.notify_all();
    if (!delay) {
      while (!policy_.came_up()) co_await changed_;
      if (said_later) events.notice.emit(fmt::format("worker {} {}; replacing it", slot, loss.cause));
    } else if (*delay > Duration::zero()) {
      co_await sleep(*delay);
    }
    // Two copies of a job must not run at once.
    const auto is_here = [&](const WorkerPtr& worker) {
      return worker->retiring && std::cmp_equal(worker->link->slot, slot) && !worker->has_listened();
    };
    while (std::ranges::any_of(workers_, is_here)) co_await changed_;
  }
}

Task<SupervisedWorker::Loss> Supervisor::run_worker(std::size_t slot) {
  auto& seat = slots_[slot];
  SupervisedWorker::Loss loss;
  try {
    if (!seat.worker) seat.worker = start_worker(*seat.release, slot, std::nullopt);
  } catch (const Error& error) {
    loss.life.blocked = true;
    loss.cause = std::string("could not ") + error.what();
    co_return loss;
  }
  const auto worker = seat.worker;
  const auto progress = note_progress(slot, *worker);
  loss = co_await worker->lost();
  seat.habit = worker->habit();
  dismiss(std::exchange(seat.worker, nullptr));
  co_return loss;
}

Task<> Supervisor::note_progress(std::size_t slot, SupervisedWorker& worker) {
  co_await worker.ready();
  primary_->set_admitted(*worker.link, true);
  co_await worker.came_up();
  slots_[slot].came_up = true;
  policy_.app_came_up();
  changed_.notify_all();
}

Supervisor::WorkerPtr Supervisor::vacate(std::size_t slot) {
  auto& seat = slots_[slot];
  seat.keeper.cancel();
  if (seat.worker) seat.habit = seat.worker->habit();
  return std::exchange(seat.worker, nullptr);
}

void Supervisor::dismiss(const WorkerPtr& worker) {
  if (!worker || worker->retiring || stopping_) return;
  primary_->set_admitted(*worker->link, false);
  retirements_.add(retire(worker, worker->rules().stop_signal, Clock::now() + worker->rules().drain_timeout));
}

Task<> Supervisor::retire(WorkerPtr worker, int signal, Clock::time_point drain_end) {
  // While the app goes on there is no hurry to close an idle connection, which could cross its next request.
  std::optional<Duration> idle_grace;
  if (!stopping_) idle_grace = worker->rules().drain_timeout * 9 / 10;
  const bool in_time = co_await worker->retire(signal, drain_end, idle_grace);
  std::erase(workers_, worker);
  changed_.notify_all();
  if (in_time) co_return;
  killed_any_ |= stop_signal_.has_value();
  events.notice.emit(fmt::format("worker {} did not stop in time and was killed", worker->link->slot));
}

Task<> Supervisor::until_gone(std::vector<WorkerPtr> workers) {
  for (const auto& worker : workers) {
    while (std::ranges::find(workers_, worker) != workers_.end()) co_await changed_;
  }
}

Task<> Supervisor::stop_gracefully() {
  stopping_ = true;
  events.stopping.emit();
  primary_->expects_replacements = false;
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) vacate(slot);
  const auto drain_timeout = slots_.front().release->rules.drain_timeout;
  const auto drain_end = Clock::now() + drain_timeout;
  co_await within(primary_->seal(), drain_timeout / 2);
  for (const auto& worker : std::vector(workers_)) {
    // An app that was promised another signal gets that one, whichever came.
    const int promised = worker->rules().stop_signal;
    const int signal = promised == SIGTERM ? stop_signal_.value_or(SIGTERM) : promised;
    if (!worker->retiring) retirements_.add(retire(worker, signal, drain_end));
  }
  co_await retirements_.wait();
}

}  // namespace brood::detail
