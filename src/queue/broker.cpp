#include "queue/broker.hpp"

#include <fmt/core.h>

#include <random>

#include "queue/redis_broker.hpp"
#include "queue/store_broker.hpp"

namespace brood::detail {

std::unique_ptr<Broker> Broker::of(std::shared_ptr<const StoreConfig> config, std::string_view queue) {
  std::random_device random;
  auto own_name = fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
  if (config->redis) return std::make_unique<RedisBroker>(*config, queue, own_name);
  return std::make_unique<StoreBroker>(std::move(config), queue, std::move(own_name));
}

}  // namespace brood::detail
