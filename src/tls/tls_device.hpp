#pragma once

#include <openssl/ssl.h>

#include "io/polled_device.hpp"

namespace brood::detail {

/// TLS over a socket. It holds at most one record that the kernel has not taken, so a stream's queue means what it
/// does for any other.
class TlsDevice final : public Device {
 public:
  /// A server's, until `greet` is called.
  TlsDevice(SSL_CTX& context, Fd socket);

  /// The handshake, as a client.
  Task<> greet(std::string host);

  std::optional<std::size_t> read(std::span<char> buffer) override;
  std::optional<std::size_t> write(std::string_view bytes, int attached) override;
  Task<> readable() override;
  Task<> writable() override;
  void end_writing() noexcept override;
  Fd close() noexcept override;
  void set_referenced(bool referenced) noexcept override { socket_.set_referenced(referenced); }
  [[nodiscard]] int fd() const noexcept override { return socket_.fd(); }
  [[nodiscard]] bool worth_reading() const noexcept override { return has_buffered_input() || socket_.worth_reading(); }
  [[nodiscard]] bool has_read_ahead() const noexcept override { return true; }

 private:
  static BIO_METHOD* socket_method();

  /// For a call that has not succeeded: what it waits for, or `SSL_ERROR_ZERO_RETURN`. Throws if it has failed.
  int outcome_of(int status);
  [[nodiscard]] bool has_buffered_input() const noexcept;
  Task<> wait_for_handshake();
  Task<> send_close_notice();

  PolledDevice socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_;
  /// No exception may cross OpenSSL's frames, so the socket's waits here.
  std::exception_ptr failure_;
  /// Apart, since what the peer had sent can still be read.
  std::exception_ptr write_failure_;
  /// What the last read or write has waited for, if it has.
  int read_wants_ = SSL_ERROR_NONE;
  int write_wants_ = SSL_ERROR_NONE;
  bool input_has_ended_ = false;
  Condition has_read_;
  Task<> ending_;
};

}  // namespace brood::detail
