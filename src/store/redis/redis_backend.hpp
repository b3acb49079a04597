#pragma once

#include <list>

#include "store/backend.hpp"
#include "store/redis/redis_connection.hpp"

namespace brood::detail {

class RedisBackend final : public Backend {
 public:
  explicit RedisBackend(const StoreConfig& config);

 private:
  Task<Packet> execute(Packet request) override;
  Task<Packet> execute_in_line(Packet request);
  Task<Packet> ask(const Packet& request);
  Task<Value> send(const Packet& request);
  Task<Packet> list(Packet request);
  void check_role();

  std::string key_prefix_;
  std::string topic_prefix_;
  std::string probe_key_;
  /// By key, the calls from a swap onwards that may need a second try, which nothing may overtake.
  using WaitingLines = std::map<std::string, std::list<Condition>>;
  std::shared_ptr<WaitingLines> lines_ = std::make_shared<WaitingLines>();
  RedisConnection commands_;
  RedisConnection subscriptions_;
  Timer role_checks_;
};

}  // namespace brood::detail
