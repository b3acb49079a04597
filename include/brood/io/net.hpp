#pragma once

#include <brood/io/stream.hpp>
#include <brood/io/tls.hpp>

namespace brood {
namespace detail {
class Acceptor;
}

// Options hold views and are copied before the call first waits, so they may be written inside `co_await`.

struct ListenOptions {
  /// A name or an IP address. By default, every address of both families.
  std::string_view host{};
  /// 0 takes a free one.
  std::uint16_t port = 0;
  /// A Unix socket instead. Its file is removed on close, and one left by a dead server is replaced.
  TextView path{};
  int backlog = 511;
  bool ipv6_only = false;
  /// In a cluster worker, binds here instead of sharing the address through the primary.
  bool exclusive = false;
  /// A connection's handshake is a part of its first read or write. A cluster's workers resume each other's sessions.
  Borrowed<Tls> tls{};
};

struct ConnectOptions {
  std::string_view host = "localhost";
  std::uint16_t port = 0;
  /// A Unix socket instead.
  TextView path{};
  /// `connect` then finishes after the handshake.
  Borrowed<Tls> tls{};
};

static_assert(std::is_trivially_copyable_v<ListenOptions> && std::is_trivially_copyable_v<ConnectOptions>);

/// A source of connections. Destroying it closes it.
class Listener {
 public:
  Listener() = default;
  /// Takes a bound socket, and makes it listen if it does not yet.
  explicit Listener(Fd socket);
  explicit Listener(std::shared_ptr<detail::Acceptor> acceptor) noexcept : acceptor_(std::move(acceptor)) {}
  Listener(Listener&&) noexcept = default;
  Listener& operator=(Listener&& other) noexcept;
  ~Listener() { close(); }

  /// The next connection, or nothing once the listener is closed. Cancelling it loses no connection. When
  /// descriptors run out it waits for one to be freed, and the client stays in the queue.
  Task<std::optional<Stream>> accept();
  /// A connection that is already waiting.
  std::optional<Stream> try_accept();
  /// For the connections that it accepts from now on.
  void use_tls(const Tls& tls);
  /// In a cluster worker, a disconnect does this too.
  void close() noexcept;

  /// A pending `accept` on an unreferenced listener does not keep the loop alive.
  void unref();
  void ref();

  [[nodiscard]] const Address& address() const;
  /// -1 if it is closed, or its connections are handed over by a cluster's primary.
  [[nodiscard]] int fd() const noexcept;

 private:
  [[nodiscard]] const std::shared_ptr<detail::Acceptor>& acceptor() const;

  std::shared_ptr<detail::Acceptor> acceptor_;
};

Task<Listener> listen(ListenOptions options);

/// Tries each of the host's addresses in turn, the next after at most 250 ms. Cancelling it abandons the attempt.
/// TCP streams, accepted ones too, send small writes at once (`TCP_NODELAY`).
Task<Stream> connect(ConnectOptions options);

}  // namespace brood
