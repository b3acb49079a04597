#pragma once

#include <filesystem>

#include <brood/store/store.hpp>

#include "store/redis_url.hpp"

namespace brood::detail {

// How a primary tells its workers where the store is.
inline constexpr std::string_view store_url_variable = "BROOD_STORE";
inline constexpr std::string_view store_app_variable = "BROOD_APP";
inline constexpr std::string_view store_socket_variable = "BROOD_STORE_SOCKET";

/// `StoreOptions` with its defaults worked out.
struct StoreConfig {
  /// Throws if the URL is of no known kind. An empty one is "disk".
  StoreConfig(std::string_view given_url, std::string app_name, std::string local_name);

  /// From the options, this thread's environment, and the program's path.
  static std::shared_ptr<const StoreConfig> of(const StoreOptions& options);

  [[nodiscard]] bool is_in_memory() const noexcept { return url == "memory"; }

  std::string url;
  std::optional<RedisUrl> redis;
  /// Its keys' prefix on Redis, which must be the same on every machine.
  std::string app;
  /// Its folder's name on this machine.
  std::string state_name;
  /// The primary's host. Empty: whichever process hosts the store, or else this one.
  std::string socket;
  std::uint64_t max_size = StoreOptions().max_size;
  Duration timeout = StoreOptions().timeout;

  friend bool operator==(const StoreConfig&, const StoreConfig&) = default;
};

}  // namespace brood::detail
