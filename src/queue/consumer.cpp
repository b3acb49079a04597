#include "queue/consumer.hpp"

#include <fmt/core.h>

#include "base/scope_exit.hpp"
#include "store/connection.hpp"
#include "store/packet.hpp"

namespace brood::detail {

using std::chrono::milliseconds;

Consumer::Consumer(const std::shared_ptr<const StoreConfig>& config, std::string queue, Runner runner,
                   const ConsumeOptions& options)
    : queue_(std::move(queue)),
      runner_(std::move(runner)),
      concurrency_(options.concurrency),
      attempts_(options.attempts),
      dead_after_(std::chrono::ceil<milliseconds>(options.dead_after)),
      turn_(std::min({longest_wait_for(*config), dead_after_ / 4, milliseconds(250)})),
      broker_(Broker::of(config, queue_)) {
  if (attempts_ < 1 || turn_ <= milliseconds(0))
    throw Error(std::errc::invalid_argument, "consume", queue_,
                "attempts must be at least 1, and dead_after at least 4 ms");
}

Task<> Consumer::run(std::stop_token stop) {
  co_await broker_->join(dead_after_);
  const auto heartbeat = keep_jobs_in_hand();
  co_await take_jobs(stop);
  co_await jobs_.wait();
  if (failure_) std::rethrow_exception(failure_);
}

void Consumer::on_error(const Error& error) {
  if (!may_pass(error)) {
    if (!failure_) failure_ = std::make_exception_ptr(error);
    return;
  }
  // A lost connection, or a stream that has gone, is mended at once.
  const bool is_brief =
      error.code() == std::errc::connection_reset || error.code() == std::errc::no_such_file_or_directory;
  if (is_brief || Clock::now() < next_warning_) return;
  next_warning_ = Clock::now() + std::chrono::minutes(1);
  fmt::print(stderr, "brood: a consumer of the queue {} is waiting: {}\n", queue_, error.what());
}

Task<> Consumer::take_jobs(const std::stop_token& stop) {
  for (bool was_away = false; !stop.stop_requested() && !failure_;) {
    if (room() <= 0) {
      co_await finished_one_;
      continue;
    }
    try {
      if (was_away) {
        co_await sleep(queue_retry_pause);
        co_await broker_->join(dead_after_);
      }
      was_away = false;
      auto taken = co_await broker_->take(room(), turn_, in_hand_);
      for (auto& job : taken) jobs_.add(work_on(std::move(job)));
    } catch (const Error& error) {
      on_error(error);
      was_away = true;
    }
  }
}

Task<> Consumer::keep_jobs_in_hand() {
  while (true) {
    co_await sleep(dead_after_ / 4);
    std::vector<Task<>> beats;
    beats.reserve(in_hand_.size());
    for (const auto& id : in_hand_) beats.push_back(renew(id, dead_after_));
    co_await all(std::move(beats));
  }
}

Task<> Consumer::renew(std::string id, milliseconds time) {
  try {
    co_await broker_->renew(std::move(id), time);
  } catch (const Error& error) {
    on_error(error);
  }
}

Task<> Consumer::work_on(LeasedJob job) {
  in_hand_.insert(job.id);
  const ScopeExit put_down([&] {
    in_hand_.erase(job.id);
    finished_one_.notify_all();
  });
  const auto outcome = co_await attempt(job);
  if (outcome.failure && job.attempt < attempts_) {
    // Any consumer tries it again, after a pause that grows.
    in_hand_.erase(job.id);
    co_await renew(job.id, std::min(milliseconds(100) * (1 << std::min(job.attempt - 1, 16)), dead_after_));
  } else {
    job.attempt = std::min(job.attempt, attempts_);
    co_await finish(job, outcome);
  }
}

Task<Outcome> Consumer::attempt(const LeasedJob& job) {
  try {
    if (job.attempt > attempts_) {
      throw Error(std::errc::owner_dead, "run", from_stored(job.job)[0].as<std::string>(),
                  "its consumer died or lost touch during the last attempt");
    }
    auto outcome = co_await runner_(job.job);
    if (outcome.stored.size() > largest_stored_value)
      throw Error(std::errc::message_size, "finish", "a job", "its result is larger than 64 MiB");
    co_return outcome;
  } catch (...) {
    co_return Outcome::of(std::current_exception());
  }
}

Task<> Consumer::finish(const LeasedJob& job, const Outcome& outcome) {
  while (true) {
    try {
      co_await broker_->finish(job, outcome);
      co_return;
    } catch (const Error& error) {
      on_error(error);
      if (failure_) co_return;
    }
    co_await sleep(queue_retry_pause);
  }
}

}  // namespace brood::detail
