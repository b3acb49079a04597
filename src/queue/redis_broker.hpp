#pragma once

#include "queue/broker.hpp"
#include "store/redis/redis_connection.hpp"

// A queue on Redis, version 1. Each entry's fields are in the order given, and hold stored values.
//
//     APP/NAME/jobs          a stream with one consumer group: job [name, args], reply-to, ticket
//     APP/NAME/replies/ID    a stream for each submitter: ticket, outcome {value} or {error}
//     APP/NAME/failed        a stream: job, error, attempts
//
// A job that came from a dump has one more field, origin, which only app/backup reads.

namespace brood::detail {

/// A job's idle time is its lease, so all consumers go by one name, and a dead one leaves nothing behind.
class RedisBroker final : public Broker {
 public:
  RedisBroker(const StoreConfig& config, std::string_view queue, std::string_view own_name);

  Task<std::string> add(std::int64_t ticket, const std::string& job) override;
  Task<bool> holds(std::string id) override;
  Task<bool> read_outcomes(std::chrono::milliseconds longest_wait, const OutcomeUser& use) override;
  Task<std::vector<SetAsideJob>> failed() override;
  Task<bool> discard(std::string id) override;
  Task<> join(std::chrono::milliseconds lease) override;
  Task<std::vector<LeasedJob>> take(std::int64_t most, std::chrono::milliseconds longest_wait,
                                    const std::set<std::string>& in_hand) override;
  Task<> renew(std::string id, std::chrono::milliseconds time) override;
  Task<> finish(const LeasedJob& job, const Outcome& outcome) override;

 private:
  Task<std::vector<LeasedJob>> take_idle(std::int64_t most, const std::set<std::string>& in_hand);

  std::string jobs_;
  std::string failed_;
  std::string replies_;
  RedisConnection commands_;
  /// For those that wait.
  RedisConnection reads_;
  std::chrono::milliseconds lease_{};
  Clock::time_point next_look_for_idle_jobs_;
};

}  // namespace brood::detail
