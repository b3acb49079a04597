#include "store/host/host_sockets.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <brood/base/error.hpp>

#include "base/runtime_folder.hpp"

namespace brood::detail {
namespace {

/// Without CAP_CHOWN it must be left open to all, and `is_from` alone keeps strangers out.
void give_socket_to(const std::string& path, uid_t user) {
  chmod(path.c_str(), S_IRUSR | S_IWUSR);
  if (chown(path.c_str(), user, static_cast<gid_t>(-1)) != 0) chmod(path.c_str(), DEFFILEMODE);
}

bool is_from(const Fd& client, uid_t user) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(client.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == user || peer.uid == geteuid() || peer.uid == 0);
}

}  // namespace

HostSockets::HostSockets() : epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_) throw last_error("host", "the store");
}

void HostSockets::listen(const std::string& path, uid_t user) {
  const std::scoped_lock lock(mutex_);
  if (sockets_.contains(path)) return;
  try {
    auto& socket = sockets_[path];
    socket.user = user;
    bind(path, socket);
  } catch (const Error&) {
    sockets_.erase(path);
    throw;
  }
}

void HostSockets::bind(const std::string& path, Socket& socket) {
  auto fresh = open_socket({.address = {.path = path}, .backlog = 4096});
  if (socket.user != geteuid()) give_socket_to(path, socket.user);
  epoll_event event{.events = EPOLLIN, .data = {}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fresh.get(), &event) != 0) throw last_error("listen on", path);
  if (socket.fd) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, socket.fd.get(), nullptr);
  socket.file.emplace(path);
  socket.fd = std::move(fresh);
}

void HostSockets::restore() {
  const std::scoped_lock lock(mutex_);
  for (auto& [path, socket] : sockets_) {
    if (socket.file->exists()) continue;
    // Whatever is there now may be another user's, and only a folder of ours will do.
    const auto folder = socket.user == geteuid() ? runtime_folder() : public_folder();
    if (folder == std::filesystem::path(path).parent_path()) bind(path, socket);
  }
}

std::optional<Fd> HostSockets::accept() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [path, socket] : sockets_) {
    auto client = accept_connection(socket.fd.get());
    if (!client || (*client && is_from(*client, socket.user))) return client;
  }
  return Fd();
}

}  // namespace brood::detail
