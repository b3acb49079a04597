#include "pool/returns.hpp"

namespace brood::detail {
namespace {

/// So many queued jobs keep the workers busy while a loop wakes.
constexpr std::size_t backlog = 16;

/// In place of the list once the loop has ended. Only its address is used.
Job* closed_mark() noexcept {
  alignas(Job) static constinit char mark = 0;
  return reinterpret_cast<Job*>(&mark);
}

}  // namespace

struct Returns::Owner {
  Owner() = default;
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() { returns->close(); }

  std::shared_ptr<Returns> returns = std::make_shared<Returns>();
};

Returns& Returns::current() { return *Loop::current().local<Owner>().returns; }

void Returns::expect(Job& job) {
  job.returns = this;
  job.with_pool = true;
  ++away_;
  if (awaited_++ == 0) keep_alive_.set(true);
  if (!collector_.pending()) collector_ = collect();
}

void Returns::abandon(Job& job) noexcept {
  job.abandoned = true;
  if (--awaited_ == 0) keep_alive_.set(false);
}

void Returns::give_back(Job& job, const JobQueue& its_queue) noexcept {
  job.next_returned = returned_.load(std::memory_order_relaxed);
  while (job.next_returned != closed_mark()) {
    Job* before = job.next_returned;
    if (returned_.compare_exchange_weak(before, &job)) {
      if (arrived_.has_sleepers() && (!will_look_soon_.load() || its_queue.size() < backlog)) arrived_.ring();
      return;
    }
    job.next_returned = before;
  }
  std::ignore = returned_.load();  // Acquires what the loop did before it closed.
  delete &job;
  if (--orphans_ == 0) self_.reset();
}

Task<> Returns::collect() {
  const auto any = [this] { return returned_.load() != nullptr; };
  // Jobs that trickle back from a long queue are keeping every core busy.
  constexpr std::size_t trickle = 4;
  for (std::size_t batch = trickle; away_ > 0;) {
    co_await arrived_.until(any, batch >= trickle || away_ <= trickle);
    batch = away_;
    receive(returned_.exchange(nullptr));
    batch -= away_;
    if (!will_look_soon_.load(std::memory_order_relaxed) && away_ + batch > backlog) look_again_soon();
  }
}

void Returns::look_again_soon() {
  next_look_ = set_timeout(
      [this] {
        will_look_soon_.store(false);
        if (returned_.load() != nullptr) arrived_.ring();
      },
      std::chrono::milliseconds(1));
  next_look_.unref();
  will_look_soon_.store(true);
}

void Returns::receive(Job* newest) noexcept {
  Job* oldest = nullptr;
  while (newest != nullptr) {
    prefetch_object(newest->returned_earlier);
    oldest = std::exchange(newest, std::exchange(newest->next_returned, oldest));
  }
  while (oldest != nullptr) {
    Job* job = std::exchange(oldest, oldest->next_returned);
    --away_;
    if (job->abandoned) {
      delete job;
      continue;
    }
    --awaited_;
    job->with_pool = false;
    job->settled = true;
    job->became_settled.notify_all();
  }
  if (awaited_ == 0) keep_alive_.set(false);
}

void Returns::close() noexcept {
  collector_.cancel();
  next_look_ = {};
  will_look_soon_.store(false);
  keep_alive_.set(false);
  self_ = shared_from_this();
  // A task that outlives its loop still points at its job, so then nothing may be freed.
  if (awaited_ > 0) return;
  // One extra, so that no worker lets go of this while the jobs that are already back are being counted.
  const auto away_before = away_;
  orphans_.store(away_before + 1);
  receive(returned_.exchange(closed_mark()));
  if (orphans_.fetch_sub(away_before - away_ + 1) == away_before - away_ + 1) self_.reset();
}

}  // namespace brood::detail
