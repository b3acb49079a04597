// The half of `Supervisor` that reloads and scales.
#include <fmt/core.h>

#include <algorithm>

#include <brood/core/join.hpp>

#include "base/scope_exit.hpp"
#include "supervise/supervisor.hpp"

namespace brood::detail {
namespace {

Error stopping_error() { return {std::errc::operation_canceled, "the app", "", "it is stopping"}; }

Task<> fail_when_lost(SupervisedWorker& worker) {
  const auto loss = co_await worker.lost();
  auto cause = "it " + loss.cause;
  if (!loss.last_words.empty()) cause += "\n" + loss.last_words;
  throw Error(std::errc::no_child_process, fmt::format("the new worker {} did not come up", worker.link->slot), "",
              cause);
}

}  // namespace

Task<> Supervisor::take_turn() {
  while (changing_) co_await changed_;
  if (stopping_) throw stopping_error();
  changing_ = true;
}

void Supervisor::end_turn() noexcept {
  changing_ = false;
  changed_.notify_all();
}

Task<> Supervisor::reload(std::shared_ptr<const Release> release, Manner manner) {
  co_await take_turn();
  const ScopeExit turn([this] { end_turn(); });
  if (manner == Manner::rolling) {
    co_await roll(release);
  } else {
    co_await replace(0, slots_.size(), release, manner == Manner::stop_first);
  }
}

Task<> Supervisor::roll(std::shared_ptr<const Release> release) {
  const auto last_good = slots_.back().release;
  std::size_t done = 0;
  std::exception_ptr failure;
  try {
    for (; done < slots_.size(); ++done) co_await replace(done, done + 1, release, false);
    co_return;
  } catch (const Error&) {
    failure = std::current_exception();
  }
  try {
    for (; done > 0 && !stopping_; --done) co_await replace(done - 1, done, last_good, false);
  } catch (const Error&) {
    events.notice.emit(fmt::format("the old code no longer comes up either, so {} of the workers keep the new", done));
  }
  std::rethrow_exception(failure);
}

Task<> Supervisor::scale(unsigned workers) {
  co_await take_turn();
  const ScopeExit turn([this] { end_turn(); });
  if (workers > slots_.size()) {
    const auto release = slots_.back().release;
    const auto added = co_await try_out(slots_.size(), workers, *release);
    slots_.resize(workers);
    policy_.resize(workers);
    install(added, release);
    co_return;
  }
  std::vector<WorkerPtr> surplus;
  for (; slots_.size() > workers; slots_.pop_back()) dismiss(surplus.emplace_back(vacate(slots_.size() - 1)));
  policy_.resize(workers);
  co_await until_gone(surplus);
}

Task<> Supervisor::replace(std::size_t first, std::size_t end, std::shared_ptr<const Release> release,
                           bool stop_first) {
  std::vector<WorkerPtr> old;
  for (auto slot = first; slot < end; ++slot) {
    const auto& seat = slots_[slot];
    const auto habit = seat.worker ? seat.worker->habit() : seat.habit;
    slots_[slot].habit = habit;
    if (stop_first || habit.listens != true) dismiss(old.emplace_back(vacate(slot)));
  }
  co_await until_gone(old);

  std::vector<WorkerPtr> fresh;
  try {
    fresh = co_await try_out(first, end, *release);
  } catch (const Error&) {
    for (auto slot = first; slot < end && !stopping_; ++slot) {
      if (!slots_[slot].keeper) slots_[slot].keeper = keep_filled(slot);
    }
    throw;
  }
  for (auto slot = first; slot < end; ++slot) old.push_back(vacate(slot));
  install(fresh, release);
  for (const auto& worker : old) dismiss(worker);
  co_await until_gone(old);
}

Task<std::vector<Supervisor::WorkerPtr>> Supervisor::try_out(std::size_t first, std::size_t end,
                                                             const Release& release) {
  if (stopping_) throw stopping_error();
  const int trial = ++cohort_;
  std::vector<WorkerPtr> candidates;
  std::exception_ptr failure;
  try {
    std::vector<Task<>> successes;
    std::vector<Task<>> outcomes;
    for (auto slot = first; slot < end; ++slot) {
      auto& worker = *candidates.emplace_back(start_worker(release, slot, trial));
      successes.push_back(worker.came_up());
      outcomes.push_back(fail_when_lost(worker));
    }
    outcomes.push_back(all(std::move(successes)));
    co_await race(std::move(outcomes));
    // A loss is reported a moment after it happens, and the last success may fall in between.
    for (const auto& worker : candidates) {
      if (worker->is_lost()) co_await fail_when_lost(*worker);
    }
  } catch (const Error&) {
    failure = std::current_exception();
  }
  if (stopping_) throw stopping_error();
  if (!failure) co_return candidates;
  for (const auto& worker : candidates) dismiss(worker);
  co_await until_gone(candidates);
  std::rethrow_exception(failure);
}

void Supervisor::install(const std::vector<WorkerPtr>& workers, const std::shared_ptr<const Release>& release) {
  policy_.app_came_up();
  for (const auto& worker : workers) {
    const auto slot = static_cast<std::size_t>(worker->link->slot);
    primary_->set_admitted(*worker->link, true);
    serving_cohort_ = worker->link->cohort;
    slots_[slot].worker = worker;
    slots_[slot].release = release;
    slots_[slot].keeper = keep_filled(slot);
  }
}

}  // namespace brood::detail
