#include "io/socket.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include <brood/base/error.hpp>

namespace brood::detail {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

std::uint64_t inode_of_socket_file(const std::string& path) noexcept {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

/// A socket file that a killed server left behind would otherwise stop every later start.
void remove_if_stale(const std::string& path, const SocketAddress& address) {
  if (inode_of_socket_file(path) == 0) return;
  // A datagram probe tells a live stream socket from a dead one without showing up as a client.
  const Fd probe(socket(AF_UNIX, SOCK_DGRAM | socket_flags, 0));
  if (::connect(probe.get(), address.get(), address.size) != 0 && errno == ECONNREFUSED) unlink(path.c_str());
}

void open_to_others(const Binding& binding) {
  struct stat status{};
  const char* path = binding.address.path.c_str();
  const mode_t extra = (binding.readable_all ? 0444U : 0U) | (binding.writable_all ? 0222U : 0U);
  if (extra != 0 && (stat(path, &status) != 0 || chmod(path, status.st_mode | extra) != 0))
    throw last_error("chmod", path);
}

}  // namespace

Fd open_socket(const Binding& binding) {
  const auto fail = [&] {
    const auto code = static_cast<std::errc>(errno);
    return Error(code, binding.datagram ? "bind" : "listen on", binding.address.to_string());
  };
  const int type = (binding.datagram ? SOCK_DGRAM : SOCK_STREAM) | socket_flags;
  const bool any_host = binding.address.host.empty() && binding.address.path.empty();
  SocketAddress address(any_host ? Address{.host = "::", .port = binding.address.port} : binding.address);
  Fd fd(socket(address.family(), type, 0));
  if (!fd && any_host && errno == EAFNOSUPPORT) {
    address = SocketAddress({.host = "0.0.0.0", .port = binding.address.port});
    fd = Fd(socket(AF_INET, type, 0));
  }
  if (!fd) throw fail();

  if (address.family() == AF_INET6) set_socket_option(fd.get(), IPPROTO_IPV6, IPV6_V6ONLY, binding.ipv6_only ? 1 : 0);
  if (!binding.datagram || binding.reuse_address) set_socket_option(fd.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (binding.reuse_port) set_socket_option(fd.get(), SOL_SOCKET, SO_REUSEPORT, 1);
  if (has_file(binding.address)) remove_if_stale(binding.address.path, address);
  if (bind(fd.get(), address.get(), address.size) != 0) throw fail();
  if (has_file(binding.address)) open_to_others(binding);
  if (!binding.datagram && ::listen(fd.get(), binding.backlog) != 0) throw fail();
  return fd;
}

void set_socket_option(int socket, int level, int option, int value) noexcept {
  setsockopt(socket, level, option, &value, sizeof value);
}

int socket_option(int socket, int level, int option) noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  return getsockopt(socket, level, option, &value, &size) == 0 ? value : -1;
}

std::size_t bytes_in_kernel(int socket) noexcept {
  int held = 0;
  ioctl(socket, SIOCOUTQ, &held);
  return static_cast<std::size_t>(held);
}

bool has_unsent_bytes(int socket) noexcept {
  int unsent = 0;
  SocketAddress peer;
  return ioctl(socket, SIOCOUTQNSD, &unsent) == 0 && unsent > 0 && getpeername(socket, peer.get(), &peer.size) == 0;
}

std::optional<Fd> accept_connection(int listener) {
  while (true) {
    Fd connection(accept4(listener, nullptr, nullptr, socket_flags));
    if (connection || errno == EAGAIN) return connection;
    if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) return std::nullopt;
    if (errno == EBADF || errno == EINVAL || errno == ENOTSOCK || errno == EOPNOTSUPP)
      throw last_error("accept", "a connection");
    // Any other error belongs to a connection that died in the queue.
  }
}

SocketFile::SocketFile(std::string path)
    : path_(std::filesystem::absolute(std::move(path))), inode_(inode_of_socket_file(path_)) {}

SocketFile::~SocketFile() {
  if (is_owned_ && exists()) unlink(path_.c_str());
}

bool SocketFile::exists() const noexcept { return inode_ != 0 && inode_of_socket_file(path_) == inode_; }

}  // namespace brood::detail
