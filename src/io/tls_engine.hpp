#pragma once

#include <brood/base/error.hpp>
#include <brood/io/stream.hpp>
#include <brood/io/tls.hpp>

namespace brood::detail {

/// What sockets need of TLS. It is defined in a library of its own, so that other programs need no OpenSSL.
class TlsEngine {
 public:
  TlsEngine() = default;
  TlsEngine(const TlsEngine&) = delete;
  TlsEngine& operator=(const TlsEngine&) = delete;
  virtual ~TlsEngine() = default;

  [[nodiscard]] virtual bool is_for_servers() const noexcept = 0;
  /// The handshake is a part of its first read or write, so a silent client holds up no other.
  virtual Stream accept(Fd socket) = 0;
  /// Finishes after the handshake.
  virtual Task<Stream> connect(Fd socket, std::string host) = 0;

  /// What its session tickets' keys are made from. Servers that have the same resume each other's sessions.
  [[nodiscard]] virtual std::string ticket_secret() const = 0;
  virtual void set_ticket_secret(std::string secret) = 0;
};

/// Null for no TLS.
inline std::shared_ptr<TlsEngine> engine_in(Borrowed<Tls> tls, bool is_for_server) {
  if (!tls || !*tls) return nullptr;
  if ((*tls).engine()->is_for_servers() == is_for_server) return (*tls).engine();
  throw Error(std::errc::invalid_argument, "use", "TLS",
              is_for_server ? "a server needs Tls::server" : "a client needs Tls::client");
}

}  // namespace brood::detail
