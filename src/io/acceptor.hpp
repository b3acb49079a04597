#pragma once

#include <optional>

#include <brood/core/timer.hpp>

#include "core/fd_watcher.hpp"
#include "io/socket.hpp"

namespace brood::detail {

/// How long to leave a connection queued when there is no descriptor for it.
inline constexpr Duration descriptor_shortage_pause = std::chrono::milliseconds(20);

/// Where a `Listener` gets its connections.
class Acceptor {
 public:
  explicit Acceptor(Address address) noexcept : address_(std::move(address)) {}
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  virtual ~Acceptor() = default;

  /// An empty `Fd` once closed.
  virtual Task<Fd> accept() = 0;
  virtual void close() noexcept = 0;
  virtual void set_referenced(bool referenced) noexcept = 0;
  [[nodiscard]] virtual int fd() const noexcept = 0;

  [[nodiscard]] const Address& address() const noexcept { return address_; }

 private:
  Address address_;
};

/// Accepts from a listening socket.
class SocketAcceptor final : public Acceptor {
 public:
  explicit SocketAcceptor(Fd socket);

  Task<Fd> accept() override;
  void close() noexcept override;
  void set_referenced(bool referenced) noexcept override { watcher_.set_referenced(referenced); }
  [[nodiscard]] int fd() const noexcept override { return socket_.get(); }

  void remove_file_on_close() { file_.emplace(address().path); }

 private:
  static constexpr int accepts_per_turn = 32;

  Fd socket_;
  FdWatcher watcher_;
  std::optional<SocketFile> file_;
  int accepts_left_ = accepts_per_turn;
};

}  // namespace brood::detail
