#include "io/socket_address.hpp"

#include <fmt/core.h>
#include <netdb.h>
#include <sys/un.h>
#include <uv.h>

#include <array>
#include <cstring>

#include <brood/base/error.hpp>

namespace brood {

std::string Address::to_string() const {
  if (!path.empty()) return path.front() == '\0' ? "@" + path.substr(1) : path;
  if (is_ipv6()) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host.empty() ? "*" : host, port);
}

namespace detail {
namespace {

constexpr socklen_t path_offset = offsetof(sockaddr_un, sun_path);

bool parse_ip(const std::string& host, int port, SocketAddress& out) {
  if (uv_ip4_addr(host.c_str(), port, reinterpret_cast<sockaddr_in*>(out.get())) == 0) {
    out.size = sizeof(sockaddr_in);
    return true;
  }
  out.size = sizeof(sockaddr_in6);
  return uv_ip6_addr(host.c_str(), port, reinterpret_cast<sockaddr_in6*>(out.get())) == 0;
}

}  // namespace

bool is_ip_address(const std::string& host) {
  SocketAddress ignored;
  return parse_ip(host, 0, ignored);
}

SocketAddress::SocketAddress(const Address& address) {
  if (address.path.empty()) {
    if (!parse_ip(address.host, address.port, *this))
      throw Error(std::errc::invalid_argument, "use", address.to_string(), "not an IP address");
    return;
  }
  auto& local = *reinterpret_cast<sockaddr_un*>(get());
  if (address.path.size() > sizeof local.sun_path) {
    throw Error(std::errc::filename_too_long, "use", address.to_string(), "a socket's path holds at most 108 bytes");
  }
  local.sun_family = AF_UNIX;
  size = path_offset + static_cast<socklen_t>(address.path.copy(local.sun_path, sizeof local.sun_path));
}

SocketAddress SocketAddress::local_of(int socket) {
  SocketAddress address;
  if (getsockname(socket, address.get(), &address.size) != 0) throw last_error("find", "a socket's address");
  return address;
}

SocketAddress SocketAddress::peer_of(int socket) {
  SocketAddress address;
  if (getpeername(socket, address.get(), &address.size) != 0) throw last_error("find", "a socket's peer");
  return address;
}

Address SocketAddress::to_address() const {
  if (family() == AF_UNIX) {
    std::string path(reinterpret_cast<const sockaddr_un*>(get())->sun_path, size - path_offset);
    if (!path.empty() && path.front() != '\0') path.resize(std::strlen(path.c_str()));
    return {.path = std::move(path)};
  }
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(get(), size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  // The port is at the same offset in both families.
  return {.host = host.data(), .port = ntohs(reinterpret_cast<const sockaddr_in*>(get())->sin_port)};
}

}  // namespace detail
}  // namespace brood
