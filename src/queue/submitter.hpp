#pragma once

#include <map>

#include "queue/queue_keys.hpp"
#include "store/redis/redis_connection.hpp"

namespace brood::detail {

/// The side of a queue that adds jobs and waits for their outcomes. It keeps each job until then, and adds it again
/// if Redis comes back without it.
class Submitter {
 public:
  /// Throws unless the options lead to Redis.
  Submitter(std::string_view name, const StoreOptions& options);

  /// From a job to its outcome, both as they are stored.
  static Task<std::string> submit(std::shared_ptr<Submitter> self, std::string job);
  /// The entries of the jobs that were set aside.
  Task<Value> failed() { return commands.command("XRANGE", keys.failed, "-", "+"); }
  /// How many it has deleted.
  Task<Value> discard(std::string_view id) { return commands.command("XDEL", keys.failed, id); }

  std::shared_ptr<const StoreConfig> config;
  QueueKeys keys;
  RedisConnection commands;

 private:
  struct Waiting {
    std::string job;
    /// Empty until Redis has confirmed it.
    std::string id{};
    std::optional<std::string> outcome{};
    Condition settled{};
  };

  Task<Value> add(std::int64_t ticket, const std::string& job);
  Task<> collect_outcomes();
  /// Whether there were any.
  Task<bool> read_outcomes(bool wait);
  Task<> restore_lost_jobs();
  void settle(std::int64_t ticket, std::string outcome);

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
