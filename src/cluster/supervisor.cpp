#include "cluster/supervisor.hpp"

#include <fmt/core.h>

#include <brood/core/join.hpp>
#include <brood/core/signal.hpp>

#include "core/signal_block.hpp"

namespace brood::detail {
namespace {

std::string describe_restart(std::optional<Duration> delay) {
  if (!delay) return "";
  if (*delay == Duration::zero()) return "; replacing it";
  return fmt::format("; replacing it in {} ms", *delay / std::chrono::milliseconds(1));
}

}  // namespace

void say(std::FILE* stream, std::string_view line) {
  const SignalBlock no_sigpipe(SIGPIPE);
  if (std::fputs(fmt::format("brood: {}\n", line).c_str(), stream) < 0 || std::fflush(stream) != 0)
    no_sigpipe.discard_pending();
}

Supervisor::Supervisor(Primary& primary, unsigned workers, StopLimits limits,
                       Function<std::shared_ptr<WorkerLink>(int)> launch)
    : primary_(&primary), limits_(limits), launch_(std::move(launch)), policy_(workers), serving_(workers) {}

Task<bool> Supervisor::run() {
  const auto on_interrupt = on_signal(SIGINT, [this](int signal) { on_stop_signal(signal); });
  const auto on_terminate = on_signal(SIGTERM, [this](int signal) { on_stop_signal(signal); });
  for (int slot = 0; std::cmp_less(slot, serving_.size()); ++slot) slots_.add(keep_slot_filled(slot));
  while (!stop_signal_ && !policy_.hopeless()) co_await changed_;
  slots_.cancel();
  co_await stop_gracefully();
  if (!stop_signal_) throw Error(std::errc::no_child_process, "the app did not start", "", "it " + last_cause_);
  co_return !killed_any_;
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
  for (const auto* workers : {&serving_, &retiring_}) {
    for (const auto& worker : *workers) killed_any_ |= worker && worker->link->process.kill(SIGKILL);
  }
}

Task<> Supervisor::keep_slot_filled(int slot) {
  while (true) {
    const auto [life, cause] = co_await run_worker(slot);
    const auto delay = policy_.after_death(static_cast<std::size_t>(slot), life);
    last_cause_ = cause;
    // What blocks an app at its start blocks every slot, and is said once, by `run`.
    const bool said_later = !delay && life.blocked;
    if (!said_later) events.notice.emit(fmt::format("worker {} {}{}", slot, cause, describe_restart(delay)));
    changed_.notify_all();
    if (!delay) {
      while (!policy_.came_up()) co_await changed_;
      if (said_later) events.notice.emit(fmt::format("worker {} {}; replacing it", slot, cause));
    } else if (*delay > Duration::zero()) {
      co_await sleep(*delay);
    }
  }
}

Task<SupervisedWorker::Loss> Supervisor::run_worker(int slot) {
  auto& seat = serving_[static_cast<std::size_t>(slot)];
  SupervisedWorker::Loss loss;
  try {
    seat = std::make_shared<SupervisedWorker>(launch_(slot));
  } catch (const Error& error) {
    loss.life.blocked = true;
    loss.cause = std::string("could not ") + error.what();
    co_return loss;
  }
  const auto worker = seat;
  const auto watch = note_when_up(*worker);
  loss = co_await worker->lost();
  retirements_.add(retire(std::move(seat), SIGTERM, Clock::now() + limits_.drain));
  co_return loss;
}

Task<> Supervisor::note_when_up(SupervisedWorker& worker) {
  co_await worker.came_up();
  policy_.app_came_up();
  changed_.notify_all();
}

Task<> Supervisor::retire(std::shared_ptr<SupervisedWorker> worker, int signal, Clock::time_point drain_end) {
  retiring_.push_back(worker);
  const bool in_time = co_await worker->retire(signal, drain_end, limits_.kill);
  std::erase(retiring_, worker);
  if (in_time) co_return;
  killed_any_ |= stop_signal_.has_value();
  events.notice.emit(fmt::format("worker {} did not stop in time and was killed", worker->link->slot));
}

Task<> Supervisor::stop_gracefully() {
  const auto drain_end = Clock::now() + limits_.drain;
  co_await within(primary_->seal(), limits_.drain / 2);
  for (auto& worker : serving_) {
    if (worker) retirements_.add(retire(std::move(worker), stop_signal_.value_or(SIGTERM), drain_end));
  }
  co_await retirements_.wait();
}

}  // namespace brood::detail
