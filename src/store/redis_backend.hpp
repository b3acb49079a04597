#pragma once

#include "store/backend.hpp"
#include "store/redis_connection.hpp"

namespace brood::detail {

class RedisBackend final : public Backend {
 public:
  explicit RedisBackend(const StoreConfig& config);

 private:
  Task<Packet> execute(Packet request) override;
  Task<Value> send(const Packet& request);
  Task<Packet> list(std::string prefix);

  std::string key_prefix_;
  std::string topic_prefix_;
  RedisConnection commands_;
  RedisConnection subscriptions_;
};

}  // namespace brood::detail
