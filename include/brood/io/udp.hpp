#pragma once

#include <memory>
#include <string_view>

#include <brood/base/fd.hpp>
#include <brood/core/task.hpp>
#include <brood/io/address.hpp>

namespace brood {

struct Datagram {
  std::string bytes;
  Address from;
};

struct UdpOptions {
  /// A name or an IP address. "::" takes both families.
  std::string_view host = "0.0.0.0";
  /// 0 takes a free one.
  std::uint16_t port = 0;
  bool reuse_address = false;
  /// In a cluster worker, binds here instead of sharing the address through the primary.
  bool exclusive = false;
};

/// Node's `dgram`. Destroying it closes it.
class UdpSocket {
 public:
  class State;

  UdpSocket() = default;
  /// Takes a bound socket, such as one that came with a message.
  explicit UdpSocket(Fd socket);
  explicit UdpSocket(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}
  UdpSocket(UdpSocket&&) noexcept = default;
  UdpSocket& operator=(UdpSocket&& other) noexcept;
  ~UdpSocket() { close(); }

  /// The next datagram, or nothing once the socket is closed. Cancelling it loses none.
  Task<std::optional<Datagram>> receive() const;
  /// Finishes when the kernel has taken it. The host must be an IP address.
  Task<> send(std::string bytes, std::string host, std::uint16_t port) const;
  void close() noexcept;

  [[nodiscard]] Address address() const;
  [[nodiscard]] int fd() const noexcept;

 private:
  std::shared_ptr<State> state_;
};

Task<UdpSocket> bind_udp(UdpOptions options);

}  // namespace brood
