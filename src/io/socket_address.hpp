#pragma once

#include <sys/socket.h>

#include <brood/io/address.hpp>

namespace brood::detail {

/// An `Address` in the kernel's form.
struct SocketAddress {
  SocketAddress() = default;
  /// The host must be numeric.
  explicit SocketAddress(const Address& address);

  static SocketAddress local_of(int socket);
  static SocketAddress peer_of(int socket);

  [[nodiscard]] Address to_address() const;
  [[nodiscard]] int family() const noexcept { return storage.ss_family; }
  [[nodiscard]] sockaddr* get() noexcept { return reinterpret_cast<sockaddr*>(&storage); }
  [[nodiscard]] const sockaddr* get() const noexcept { return reinterpret_cast<const sockaddr*>(&storage); }

  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

[[nodiscard]] bool is_ip_address(const std::string& host);

}  // namespace brood::detail
