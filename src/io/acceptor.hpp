#pragma once

#include <optional>

#include <brood/core/timer.hpp>
#include <brood/io/stream.hpp>

#include "core/fd_watcher.hpp"
#include "io/lease.hpp"
#include "io/tls_engine.hpp"

namespace brood::detail {

/// How long to leave a connection queued when there is no descriptor for it.
inline constexpr Duration descriptor_shortage_pause = std::chrono::milliseconds(20);

/// Where a `Listener` gets its connections: from a listening socket, from a cluster's primary, or both.
class Acceptor {
 public:
  explicit Acceptor(Fd socket);
  explicit Acceptor(std::unique_ptr<Lease> lease);

  std::optional<Stream> try_accept();
  static Task<std::optional<Stream>> accept(std::shared_ptr<Acceptor> self);
  void close() noexcept;
  void set_referenced(bool referenced);
  void remove_file_on_close() { file_.emplace(address_.path); }

  void use_tls(std::shared_ptr<TlsEngine> tls) noexcept { tls_ = std::move(tls); }

  [[nodiscard]] int fd() const noexcept { return socket_.get(); }
  [[nodiscard]] const Address& address() const noexcept { return address_; }

 private:
  static constexpr int accepts_per_turn = 32;

  Task<> wait();

  Fd socket_;
  std::optional<FdWatcher> watcher_;
  std::unique_ptr<Lease> lease_;
  std::shared_ptr<TlsEngine> tls_;
  Address address_;
  std::optional<SocketFile> file_;

  int accepts_left_ = accepts_per_turn;
  bool short_of_descriptors_ = false;
};

}  // namespace brood::detail
