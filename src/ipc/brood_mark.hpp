#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <atomic>

#include "io/socket_address.hpp"

namespace brood::detail {

// A Brood parent gives its end of a channel an abstract name, from which a Brood child learns who is listening.
// Any other child sees nothing: no greeting on the wire, and no variable for its own children to inherit.

inline constexpr std::string_view brood_mark("\0brood-channel-1/", 17);

inline void mark_as_brood(int socket) {
  static constinit std::atomic<unsigned> serial = 0;
  const SocketAddress name(
      {.path = std::string(brood_mark) + std::to_string(getpid()) + "/" + std::to_string(serial++)});
  // NOLINTNEXTLINE(bugprone-unused-return-value): if the name is taken, the channel just stays on its socket.
  (void)bind(socket, name.get(), name.size);
}

inline bool peer_is_brood(int socket) {
  return SocketAddress::peer_of(socket).to_address().path.starts_with(brood_mark);
}

}  // namespace brood::detail
