#pragma once

#include <cstdint>
#include <string>

namespace brood {

/// One end of a socket: an IP address and port, or the path of a Unix socket.
struct Address {
  std::string host{};
  std::uint16_t port = 0;
  /// Starts with a NUL for an abstract name.
  std::string path{};

  [[nodiscard]] bool is_ipv6() const noexcept { return host.find(':') != std::string::npos; }
  /// "127.0.0.1:80", "[::1]:80", "/run/app.sock", "@abstract", or "*:80" for any host.
  [[nodiscard]] std::string to_string() const;

  friend bool operator==(const Address&, const Address&) = default;
};

}  // namespace brood
