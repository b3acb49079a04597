#pragma once

#include <map>
#include <set>

#include "queue/queue_key.hpp"
#include "queue/redis_stream.hpp"
#include "store/redis/redis_connection.hpp"

namespace brood::app {

/// An app's waiting and failed jobs on Redis, as the keys that they would have on disk, which is how a dump has them.
/// A loaded job's entry has its id from the dump as a fourth field, so that loading it again does not add it twice.
class RedisJobs {
 public:
  explicit RedisJobs(const detail::StoreConfig& config);

  using KeyUser = Function<void(const std::string& key, const std::string& value)>;
  Task<> read(const KeyUser& use);

  /// Before `add`, for each queue.
  Task<> open(std::string queue);
  /// Calls take effect in their order.
  Task<> add(detail::QueueKey key, std::string value);

 private:
  Task<std::set<std::string>> find_queues();
  Task<> read_stream(std::string key, const Function<void(detail::StreamEntry)>& use);
  Task<> add_failure(detail::QueueKey key, std::string value);
  /// False if the queue had it.
  bool remember(const detail::QueueKey& key) { return present_.insert(key.to_string()).second; }

  std::string app_;
  detail::RedisConnection redis_;
  std::set<std::string> opened_;
  std::set<std::string> present_;
  /// A failure is two keys. These have come before their other halves.
  std::map<std::string, std::string> halves_;
};

}  // namespace brood::app
