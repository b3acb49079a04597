#pragma once

#include <sys/types.h>

#include <map>
#include <mutex>

#include "io/socket.hpp"

namespace brood::detail {

/// The sockets at which a store's clients reach its host, each for one user. Any thread may call it.
class HostSockets {
 public:
  HostSockets();

  /// Listens at the path, unless it does already. Only `user` and root get in there.
  void listen(const std::string& path, uid_t user);
  /// Listens anew wherever a socket's file has been removed.
  void restore();

  /// Readable while a client waits at any of them.
  [[nodiscard]] int fd() const noexcept { return epoll_.get(); }
  /// As `accept_connection`.
  std::optional<Fd> accept();

 private:
  struct Socket {
    uid_t user = 0;
    Fd fd;
    std::optional<SocketFile> file;
  };

  void bind(const std::string& path, Socket& socket);

  mutable std::mutex mutex_;
  Fd epoll_;
  std::map<std::string, Socket> sockets_;
};

}  // namespace brood::detail
