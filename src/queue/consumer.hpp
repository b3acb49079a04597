#pragma once

#include <brood/queue/queue.hpp>

#include "queue/broker.hpp"

namespace brood::detail {

/// The side of a queue that runs jobs. It renews the lease of each for as long as it has it in hand.
class Consumer {
 public:
  /// Makes one attempt at a job, which is as it is stored. What it throws is the outcome too.
  using Runner = Function<Task<Outcome>(std::string)>;

  /// The options' `concurrency` must be set. Their `timeout` is for the runner to keep.
  Consumer(const std::shared_ptr<const StoreConfig>& config, std::string queue, Runner runner,
           const ConsumeOptions& options);

  /// After an error that will not pass, it lets the jobs in hand finish, and throws that.
  Task<> run(std::stop_token stop);

 private:
  Task<> take_jobs(const std::stop_token& stop);
  Task<> keep_jobs_in_hand();
  Task<> work_on(LeasedJob job);
  Task<Outcome> attempt(const LeasedJob& job);
  Task<> finish(const LeasedJob& job, const Outcome& outcome);
  Task<> renew(std::string id, std::chrono::milliseconds time);
  void on_error(const Error& error);
  [[nodiscard]] std::int64_t room() const { return concurrency_ - static_cast<std::int64_t>(in_hand_.size()); }

  std::string queue_;
  Runner runner_;
  std::int64_t concurrency_;
  int attempts_;
  std::chrono::milliseconds dead_after_;
  /// For a read that waits, which is also how often abandoned jobs are looked for.
  std::chrono::milliseconds turn_;
  std::unique_ptr<Broker> broker_;
  std::set<std::string> in_hand_;
  std::exception_ptr failure_;
  Clock::time_point next_warning_;
  Condition finished_one_;
  TaskGroup jobs_;
};

}  // namespace brood::detail
