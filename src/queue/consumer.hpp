#pragma once

#include <set>

#include <brood/queue/queue.hpp>

#include "queue/outcome.hpp"
#include "queue/queue_keys.hpp"
#include "store/redis/redis_connection.hpp"

namespace brood::detail {

/// The side of a queue that runs jobs. It shows that a job is in hand by resetting its idle time, and takes any job
/// that has been idle for too long, so all consumers go by one name and a dead one leaves nothing behind.
class Consumer {
 public:
  /// Makes one attempt at a job, which is as it is stored. What it throws is the outcome too.
  using Runner = Function<Task<Outcome>(std::string)>;

  /// The options' `concurrency` must be set. Their `timeout` is for the runner to keep.
  Consumer(const StoreConfig& config, QueueKeys keys, Runner runner, const ConsumeOptions& options);

  Task<> run(std::stop_token stop);

 private:
  Task<> join_group();
  Task<> take_jobs(const std::stop_token& stop);
  Task<> take_new_jobs();
  Task<> take_idle_jobs();
  Task<> keep_jobs_in_hand();
  Task<> work_on(Value entry, int attempt);
  Task<> finish(StreamEntry entry, const Outcome& outcome, int attempts);
  Task<> hand_back(std::string id, int attempt);
  [[nodiscard]] std::int64_t room() const { return concurrency_ - static_cast<std::int64_t>(in_hand_.size()); }

  QueueKeys keys_;
  Runner runner_;
  std::int64_t concurrency_;
  int attempts_;
  std::chrono::milliseconds dead_after_;
  /// For a read that waits, which is also how often idle jobs are looked for.
  std::chrono::milliseconds turn_;
  Clock::time_point next_look_for_idle_jobs_;
  RedisConnection commands_;
  RedisConnection reads_;
  std::set<std::string> in_hand_;
  Condition finished_one_;
  TaskGroup jobs_;
};

}  // namespace brood::detail
