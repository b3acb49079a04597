#pragma once

#include <brood/io/stream.hpp>

#include "store/config.hpp"

namespace brood::detail {

/// Finds the Redis that takes writes now. Each try asks the Sentinels, or looks the name up, afresh.
class PrimaryFinder {
 public:
  explicit PrimaryFinder(const StoreConfig& config)
      : url_(config.redis.value()), probe_key_(probe_key_of(config)), timeout_(config.timeout) {}

  /// A key of the app's that is never set. Deleting it shows whether a server takes writes, even where an ACL
  /// forbids ROLE and INFO.
  static std::string probe_key_of(const StoreConfig& config) { return config.app + ':' + '\0'; }

  /// One try, which gives a connection that is logged in.
  Task<Stream> connect();
  /// Finishes when the Sentinels name another than the last `connect` reached, which they do many seconds before
  /// that one is told. Waiting does not keep the loop alive.
  Task<> moved();

 private:
  struct SentinelAnswer;

  Task<Stream> dial(Address address) const;
  Task<Stream> greet_primary(Address address) const;
  Task<> ask_sentinel(Address address, SentinelAnswer& answer) const;
  Task<> ask_sentinels(SentinelAnswer& answer);
  void pass_over_sentinel();

  RedisUrl url_;
  std::string probe_key_;
  Duration timeout_;
  Address primary_;
};

}  // namespace brood::detail
