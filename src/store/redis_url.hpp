#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <brood/io/address.hpp>

#include "base/passwords.hpp"

namespace brood::detail {

struct RedisLogin {
  std::string user{};
  std::string password{};

  friend bool operator==(const RedisLogin&, const RedisLogin&) = default;
};

/// redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DB][?OPTIONS], or
/// redis[s]+sentinel://[[USER]:PASSWORD@]HOST[:PORT],...HOST[:PORT]/NAME[/DB][?OPTIONS]
struct RedisUrl {
  /// Its errors never repeat the text, which may hold a password.
  static RedisUrl parse(std::string_view text);

  [[nodiscard]] bool has_sentinels() const noexcept { return !primary_name.empty(); }
  /// For messages: "Redis at HOST:PORT", or the name that the Sentinels know it by.
  [[nodiscard]] std::string description() const;

  /// The one server, or the Sentinels.
  std::vector<Address> addresses{};
  RedisLogin login{};
  std::uint16_t database = 0;
  std::string primary_name{};
  RedisLogin sentinel_login{};
  bool uses_tls = false;
  /// As in `TlsOptions`.
  std::string ca{};
  std::string cert{};
  std::string key{};

  friend bool operator==(const RedisUrl&, const RedisUrl&) = default;
};

}  // namespace brood::detail
