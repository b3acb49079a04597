#include "tls/tls_device.hpp"

#include <openssl/x509v3.h>

#include <brood/base/error.hpp>
#include <brood/core/join.hpp>

#include "tls/openssl.hpp"

namespace brood::detail {

// OpenSSL's own would raise SIGPIPE, and needs the socket's mode changed.
BIO_METHOD* TlsDevice::socket_method() {
  static constexpr auto transfer = [](BIO* bio, int direction, std::size_t* count, auto action) {
    auto& self = *static_cast<TlsDevice*>(BIO_get_data(bio));
    BIO_clear_retry_flags(bio);
    try {
      const std::optional<std::size_t> done = action(self.socket_);
      if (!done) BIO_set_flags(bio, direction | BIO_FLAGS_SHOULD_RETRY);
      self.input_has_ended_ |= done == 0U;
      *count = done.value_or(0);
    } catch (...) {
      (direction == BIO_FLAGS_WRITE ? self.write_failure_ : self.failure_) = std::current_exception();
      *count = 0;
    }
    return static_cast<int>(*count > 0);
  };
  static auto* const method = [] {
    auto* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "brood");
    BIO_meth_set_read_ex(made, [](BIO* bio, char* room, std::size_t size, std::size_t* count) {
      return transfer(bio, BIO_FLAGS_READ, count, [&](PolledDevice& socket) { return socket.read({room, size}); });
    });
    BIO_meth_set_write_ex(made, [](BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
      return transfer(bio, BIO_FLAGS_WRITE, count,
                      [&](PolledDevice& socket) { return socket.write({bytes, size}, -1); });
    });
    BIO_meth_set_ctrl(made, [](BIO* bio, int command, long, void*) {
      return static_cast<long>(
          command == BIO_CTRL_FLUSH ||
          (command == BIO_CTRL_EOF && static_cast<TlsDevice*>(BIO_get_data(bio))->input_has_ended_));
    });
    return made;
  }();
  return method;
}

TlsDevice::TlsDevice(SSL_CTX& context, Fd socket)
    : socket_(std::move(socket), true), ssl_(SSL_new(&context), SSL_free) {
  BIO* const bio = ssl_ ? BIO_new(socket_method()) : nullptr;
  if (bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl_.get(), bio, bio);
  SSL_set_accept_state(ssl_.get());
}

Task<> TlsDevice::greet(std::string host) {
  auto* const ssl = ssl_.get();
  SSL_set_connect_state(ssl);
  SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const bool is_address = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host.c_str()) == 1;
  if (!is_address &&
      (host.empty() || SSL_set1_host(ssl, host.c_str()) != 1 || SSL_set_tlsext_host_name(ssl, host.c_str()) != 1))
    throw Error(std::errc::invalid_argument, "connect with TLS to", host, "it is no host's name");
  while (true) {
    forget_openssl_errors();
    const int status = SSL_connect(ssl);
    if (status == 1) co_return;
    if (const long verdict = SSL_get_verify_result(ssl); verdict != X509_V_OK) {
      forget_openssl_errors();
      throw Error(std::errc::permission_denied, "connect with TLS to", host,
                  std::string("its certificate is refused: ") + X509_verify_cert_error_string(verdict));
    }
    const int wanted = outcome_of(status);
    if (wanted == SSL_ERROR_ZERO_RETURN) throw Error(std::errc::connection_reset, "connect with TLS to", host);
    const auto waiting = wanted == SSL_ERROR_WANT_READ ? socket_.readable() : socket_.writable();
    co_await waiting;
  }
}

int TlsDevice::outcome_of(int status) {
  const int outcome = SSL_get_error(ssl_.get(), status);
  if (!failure_ &&
      (outcome == SSL_ERROR_WANT_READ || outcome == SSL_ERROR_WANT_WRITE || outcome == SSL_ERROR_ZERO_RETURN))
    return outcome;
  const auto cause = take_openssl_error();
  if (!failure_) failure_ = write_failure_;
  if (!failure_) failure_ = std::make_exception_ptr(Error(std::errc::protocol_error, "use", "a TLS connection", cause));
  std::rethrow_exception(failure_);
}

std::optional<std::size_t> TlsDevice::read(std::span<char> buffer) {
  if (fd() < 0) return 0;
  std::size_t total = 0;
  // Each call gives at most one record.
  do {
    if (failure_) std::rethrow_exception(failure_);
    std::size_t count = 0;
    forget_openssl_errors();
    const int status = SSL_read_ex(ssl_.get(), buffer.data() + total, buffer.size() - total, &count);
    has_read_.notify_all();
    try {
      read_wants_ = status == 1 ? SSL_ERROR_NONE : outcome_of(status);
    } catch (const Error&) {
      if (total == 0) throw;
      break;  // What came before it is given first.
    }
    total += count;
  } while (read_wants_ == SSL_ERROR_NONE && total < buffer.size() && has_buffered_input());
  if (total > 0 || read_wants_ == SSL_ERROR_ZERO_RETURN) return total;
  return std::nullopt;
}

std::optional<std::size_t> TlsDevice::write(std::string_view bytes, int attached) {
  if (attached >= 0) throw Error(std::errc::operation_not_supported, "send a descriptor over", "TLS");
  if (failure_) std::rethrow_exception(failure_);
  std::size_t total = 0;
  for (write_wants_ = SSL_ERROR_NONE; total < bytes.size() && write_wants_ == SSL_ERROR_NONE;) {
    std::size_t count = 0;
    forget_openssl_errors();
    const int status = SSL_write_ex(ssl_.get(), bytes.data() + total, bytes.size() - total, &count);
    if (write_failure_) std::rethrow_exception(write_failure_);
    if (status != 1) write_wants_ = outcome_of(status);
    total += count;
  }
  if (write_wants_ == SSL_ERROR_ZERO_RETURN) throw Error(std::errc::broken_pipe, "write to", "a TLS connection");
  return total > 0 ? std::optional(total) : std::nullopt;
}

// Part of a record is of no use until more has come.
bool TlsDevice::has_buffered_input() const noexcept {
  if (failure_ || read_wants_ == SSL_ERROR_ZERO_RETURN || SSL_pending(ssl_.get()) > 0) return true;
  return read_wants_ == SSL_ERROR_NONE && SSL_has_pending(ssl_.get()) == 1;
}

Task<> TlsDevice::readable() {
  if (has_buffered_input()) return []() -> Task<> { co_return; }();
  return read_wants_ == SSL_ERROR_WANT_WRITE ? socket_.writable() : socket_.readable();
}

Task<> TlsDevice::writable() { return write_wants_ == SSL_ERROR_WANT_READ ? wait_for_handshake() : socket_.writable(); }

// A reader may take what it waits for. And its own call may then read what follows, which that reader must look at.
Task<> TlsDevice::wait_for_handshake() {
  const auto until_read = [this]() -> Task<> { co_await has_read_; };
  co_await race(socket_.readable(), until_read());
  if (read_wants_ == SSL_ERROR_WANT_READ) read_wants_ = SSL_ERROR_NONE;
}

void TlsDevice::end_writing() noexcept {
  if (fd() >= 0) ending_ = send_close_notice();
}

Task<> TlsDevice::send_close_notice() {
  while (!failure_ && SSL_is_init_finished(ssl_.get()) == 1) {
    forget_openssl_errors();
    const int status = SSL_shutdown(ssl_.get());
    if (status >= 0 || SSL_get_error(ssl_.get(), status) != SSL_ERROR_WANT_WRITE) break;
    co_await socket_.writable();
  }
  forget_openssl_errors();
  socket_.end_writing();
}

Fd TlsDevice::close() noexcept {
  const bool has_sent_notice = static_cast<bool>(ending_);
  ending_.cancel();
  if (fd() >= 0 && !has_sent_notice && !failure_ && write_wants_ == SSL_ERROR_NONE &&
      SSL_is_init_finished(ssl_.get()) == 1) {
    SSL_shutdown(ssl_.get());
    forget_openssl_errors();
  }
  return socket_.close();
}

}  // namespace brood::detail
