#include "app/system/service_manager.hpp"

#include <unistd.h>

#include <charconv>

#include <brood/base/env.hpp>
#include <brood/base/fd.hpp>

#include "io/socket_address.hpp"

namespace brood::app {

ServiceManager ServiceManager::claim() {
  constexpr int first_socket = 3;
  ServiceManager manager{.notify_socket = get_env("NOTIFY_SOCKET").value_or(""), .sockets = {}};
  if (manager.notify_socket.starts_with('@')) manager.notify_socket.front() = '\0';
  const auto count_text = get_env("LISTEN_FDS").value_or("");
  int count = 0;
  if (get_env("LISTEN_PID") == std::to_string(getpid()))
    std::from_chars(count_text.data(), count_text.data() + count_text.size(), count);
  for (int index = 0; index < count; ++index) manager.sockets.push_back(first_socket + index);
  for (const char* name : {"NOTIFY_SOCKET", "LISTEN_PID", "LISTEN_FDS", "LISTEN_FDNAMES"}) unset_env(name);
  return manager;
}

void ServiceManager::notify(std::string_view state) const {
  if (notify_socket.empty()) return;
  const detail::SocketAddress address({.path = notify_socket});
  const Fd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(socket.get(), state.data(), state.size(), MSG_DONTWAIT, address.get(), address.size);
}

}  // namespace brood::app
