#include "store/client/loop_backend.hpp"

#include "core/loop.hpp"
#include "store/host/host_client.hpp"
#include "store/redis/redis_backend.hpp"

namespace brood::detail {

Backend& loop_backend(const std::shared_ptr<const StoreConfig>& config) {
  using Known = std::pair<std::shared_ptr<const StoreConfig>, std::shared_ptr<Backend>>;
  auto& all = Loop::current().local<std::vector<Known>>();
  for (const auto& [known, backend] : all) {
    if (known == config || *known == *config) return *backend;
  }
  if (config->redis) return *all.emplace_back(config, std::make_shared<RedisBackend>(*config)).second;
  return *all.emplace_back(config, std::make_shared<HostClient>(*config)).second;
}

}  // namespace brood::detail
