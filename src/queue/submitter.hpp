#pragma once

#include <map>

#include <brood/pool/job.hpp>

#include "queue/queue_keys.hpp"
#include "store/redis/redis_connection.hpp"

namespace brood::detail {

/// The side of a queue that adds jobs and waits for their outcomes. It keeps each job until then, and adds it again
/// if Redis comes back without it.
class Submitter {
 public:
  Submitter(std::shared_ptr<const StoreConfig> store, std::string_view name);

  static Task<Value> submit(std::shared_ptr<Submitter> self, JobCall call);

  std::shared_ptr<const StoreConfig> config;
  QueueKeys keys;
  RedisConnection commands;

 private:
  struct Waiting {
    std::string job;
    /// Empty until Redis has confirmed it.
    std::string id{};
    std::optional<Value> outcome{};
    Condition settled{};
  };

  Task<Value> add(std::int64_t ticket, const std::string& job);
  Task<> collect_outcomes();
  /// Whether there were any.
  Task<bool> read_outcomes(bool wait);
  Task<> restore_lost_jobs();
  void settle(std::int64_t ticket, Value outcome);

  RedisConnection replies_;
  std::string reply_key_;
  std::map<std::int64_t, Waiting*> waiting_;
  std::int64_t last_ticket_ = 0;
  bool may_have_lost_jobs_ = false;
  /// Whether a connection that has failed was ever open, so that the address is known to be right.
  bool has_had_contact_ = false;
  Task<> collecting_;
};

}  // namespace brood::detail
