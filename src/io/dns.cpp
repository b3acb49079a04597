#include <netdb.h>

#include <cstring>

#include <brood/base/error.hpp>
#include <brood/io/dns.hpp>

#include "core/blocking_call.hpp"
#include "io/socket_address.hpp"

namespace brood {
namespace {

std::vector<std::string> resolve_blocking(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  const int status =
      host.find('\0') == std::string::npos ? getaddrinfo(host.c_str(), nullptr, &hints, &first) : EAI_NONAME;
  if (status == EAI_SYSTEM) throw last_error("look up", host);
  if (status != 0) {
    const auto code =
        status == EAI_AGAIN ? std::errc::resource_unavailable_try_again : std::errc::no_such_device_or_address;
    throw Error(code, "look up", host, gai_strerror(status));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  std::vector<std::string> found;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    detail::SocketAddress address;
    address.size = entry->ai_addrlen;
    std::memcpy(address.get(), entry->ai_addr, entry->ai_addrlen);
    found.push_back(address.to_address().host);
  }
  return found;
}

}  // namespace

Task<std::vector<std::string>> lookup(std::string host) {
  if (detail::is_ip_address(host)) co_return std::vector(1, host);
  auto call = detail::call_blocking([host] { return resolve_blocking(host); });
  co_return co_await call;
}

}  // namespace brood
