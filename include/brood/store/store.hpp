#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <brood/core/gcc12.hpp>
#include <brood/core/task.hpp>
#include <brood/core/timer.hpp>
#include <brood/value/convert.hpp>

namespace brood {
namespace detail {
struct StoreConfig;
}

/// Where shared state lives. In a cluster leave these alone, and every worker uses what its primary has.
struct StoreOptions {
  /// "disk", "memory", or a URL of Redis, such as "rediss://[[USER]:PASSWORD@]HOST[:PORT][/DB]". By default
  /// $BROOD_STORE, or else "disk".
  std::string_view url{};
  /// Programs that give one name share one store. By default the supervised app's, or else this program's alone.
  std::string_view app{};
  /// For disk and memory. A write past it fails with `no_space_on_device`.
  std::uint64_t max_size = std::uint64_t{16} << 30;
  /// How long a call waits for a Redis that is away or silent.
  Duration timeout = std::chrono::seconds(5);
};

/// Goes through a store's keys a page at a time, in bounded memory. It gives every key that is there throughout. On one
/// machine they are sorted; on Redis they come in any order, and some may come twice.
///
///     auto keys = store.scan("session:");
///     while (const auto key = co_await keys.next()) use(*key);
class KeyScan {
 public:
  /// Nothing at the end. Cancelling it loses nothing. One at a time.
  Task<std::optional<std::string>> next();

 private:
  friend class Store;
  KeyScan(std::shared_ptr<const detail::StoreConfig> config, std::string_view prefix)
      : config_(std::move(config)), prefix_(prefix) {}

  std::shared_ptr<const detail::StoreConfig> config_;
  std::string prefix_;
  std::vector<std::string> page_;
  std::size_t given_ = 0;
  std::optional<std::string> cursor_;
  bool is_last_page_ = false;
};

/// Values by key, shared by an app's processes and threads, C++ and Node alike. A copy is the same store, and any
/// loop may use it.
///
/// One loop's calls on a key take effect in the order they were made. A write that has finished is on disk. One
/// that is cancelled, or fails for want of an answer, takes effect once or not at all.
class Store {
 public:
  /// How long a key lives. None is for ever.
  using Ttl = std::optional<Duration>;

  /// It connects on first use.
  explicit Store(const StoreOptions& options = {});

  /// Undefined if there is no such key.
  Task<Value> get(std::string_view key) const;
  /// Replaces the value and its expiry.
  template <class T = Value>
  Task<> set(std::string_view key, T&& value, Ttl ttl = {}) const {
    detail::refuse_what_gcc12_miscompiles<T>();
    return set_value(key, value, ttl);
  }
  /// Each says whether there was such a key.
  Task<bool> del(std::string_view key) const;
  Task<bool> expire(std::string_view key, Ttl ttl) const;
  /// The time that the key has left: `Duration::max()` if it lives for ever, and nothing if there is no such key.
  Task<std::optional<Duration>> ttl(std::string_view key) const;
  /// Adds to a whole number, or to 0, and gives the sum. `ttl` applies only if this makes the key.
  Task<std::int64_t> incr(std::string_view key, std::int64_t by = 1, Ttl ttl = {}) const;
  /// Sets the key only if it holds `expected`, with its properties in any order, and says whether it did.
  /// Undefined, as either value, stands for no key.
  template <class Expected = Value, class Desired = Value>
  Task<bool> compare_and_set(std::string_view key, Expected&& expected, Desired&& desired, Ttl ttl = {}) const {
    detail::refuse_what_gcc12_miscompiles<Expected, Desired>();
    return swap_value(key, expected, desired, ttl);
  }
  /// The keys that begin with `prefix`, sorted by their bytes.
  Task<std::vector<std::string>> list(std::string_view prefix = {}) const;
  /// The same keys, for when there are too many to hold.
  [[nodiscard]] KeyScan scan(std::string_view prefix = {}) const { return {config_, prefix}; }

 private:
  Task<> set_value(std::string_view key, const Value& value, Ttl ttl) const;
  Task<bool> swap_value(std::string_view key, const Value& expected, const Value& desired, Ttl ttl) const;

  std::shared_ptr<const detail::StoreConfig> config_;
};

}  // namespace brood
