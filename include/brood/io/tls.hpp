#pragma once

#include <memory>

#include <brood/base/borrowed.hpp>

namespace brood {
namespace detail {
class TlsEngine;
}

/// Each is the path of a PEM file.
struct TlsOptions {
  /// This side's certificate, followed by its chain, and its key. A client needs them only for a server that asks.
  TextView cert{};
  TextView key{};
  /// The authorities to trust. For a client, in place of the system's. A server then requires a client's certificate.
  TextView ca{};
};

/// Settings for TLS 1.2 and 1.3, to give to `listen`, `connect` or the HTTP server. Making one reads its files, and
/// needs `brood::tls` to be linked. A copy is the same settings, and any loop may use it.
class Tls {
 public:
  /// No TLS.
  Tls() = default;
  [[nodiscard]] static Tls server(const TlsOptions& options);
  /// It checks the server's certificate, and that it is for the host that was asked for.
  [[nodiscard]] static Tls client(const TlsOptions& options = {});

  explicit operator bool() const noexcept { return engine_ != nullptr; }
  /// For Brood's own use.
  [[nodiscard]] const std::shared_ptr<detail::TlsEngine>& engine() const noexcept { return engine_; }

 private:
  std::shared_ptr<detail::TlsEngine> engine_;
};

}  // namespace brood
