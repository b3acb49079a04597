#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/passwords.hpp"

namespace brood::detail {

struct RedisUrl {
  /// Its errors never repeat the text, which may hold a password.
  static RedisUrl parse(std::string_view text);

  std::string host;
  std::uint16_t port = 6379;
  std::string user;
  std::string password;
  std::uint16_t database = 0;

  friend bool operator==(const RedisUrl&, const RedisUrl&) = default;
};

}  // namespace brood::detail
