#pragma once

#include <optional>

#include <brood/base/fd.hpp>
#include <brood/io/address.hpp>

#include "io/socket_address.hpp"

namespace brood::detail {

inline constexpr int default_backlog = 511;

/// Everything that decides how a socket is bound.
struct Binding {
  /// Its host is numeric, or empty for every address of both families.
  Address address{};
  bool datagram = false;
  bool ipv6_only = false;
  /// For datagrams. A listener always may reuse an address that only closed connections hold.
  bool reuse_address = false;
  bool reuse_port = false;
  bool readable_all = false;
  bool writable_all = false;
  int backlog = default_backlog;
};

/// A non-blocking socket, bound and, unless it is for datagrams, listening.
Fd open_socket(const Binding& binding);

void set_socket_option(int socket, int level, int option, int value) noexcept;
[[nodiscard]] int socket_option(int socket, int level, int option) noexcept;

/// How much of what was written the kernel still holds.
[[nodiscard]] std::size_t bytes_in_kernel(int socket) noexcept;
/// Whether a TCP connection that is still up has bytes that the kernel has yet to send.
[[nodiscard]] bool has_unsent_bytes(int socket) noexcept;

/// The next waiting connection, or an empty `Fd` if there is none. Nothing at all if the process is short of
/// descriptors or memory: the connection then stays queued, and the caller should try later.
std::optional<Fd> accept_connection(int listener);

/// Removes a Unix socket's file when it is destroyed, unless another file has taken its place.
class SocketFile {
 public:
  explicit SocketFile(std::string path);
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  ~SocketFile();

  /// Whether clients still reach the socket by its path.
  [[nodiscard]] bool exists() const noexcept;
  /// One that is not owned stays, for another process that has the socket.
  void set_owned(bool is_owned) noexcept { is_owned_ = is_owned; }

 private:
  std::string path_;
  std::uint64_t inode_;
  bool is_owned_ = true;
};

/// Whether the address is a Unix socket that has a file.
[[nodiscard]] inline bool has_file(const Address& address) {
  return !address.path.empty() && address.path.front() != '\0';
}

}  // namespace brood::detail
