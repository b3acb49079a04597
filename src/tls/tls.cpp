#include <fmt/format.h>
#include <openssl/rand.h>

#include <array>

#include <brood/io/file.hpp>

#include "io/tls_engine.hpp"
#include "tls/openssl.hpp"
#include "tls/tls_device.hpp"

namespace brood {
namespace detail {
namespace {

/// As many bytes as `out` holds, which depend on all of `text`.
void derive_bytes(std::string_view text, std::span<unsigned char> out) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> digest(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!digest || EVP_DigestInit_ex(digest.get(), EVP_shake256(), nullptr) != 1 ||
      EVP_DigestUpdate(digest.get(), text.data(), text.size()) != 1 ||
      EVP_DigestFinalXOF(digest.get(), out.data(), out.size()) != 1)
    throw Error(std::errc::io_error, "set up", "TLS", take_openssl_error());
}

class OpenSslEngine final : public TlsEngine {
 public:
  OpenSslEngine(const TlsOptions& options, bool is_for_servers)
      : context_(SSL_CTX_new(is_for_servers ? TLS_server_method() : TLS_client_method()), SSL_CTX_free),
        is_for_servers_(is_for_servers) {
    auto* const context = context_.get();
    if (context == nullptr) throw Error(std::errc::not_enough_memory, "set up", "TLS", take_openssl_error());
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
    // As in Node, a peer that closes its socket without a word has ended the stream.
    SSL_CTX_set_options(context,
                        SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context,
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 1);
    // An encrypted key is an error, and no prompt on the terminal.
    SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
    if (is_for_servers || !options.cert.empty() || !options.key.empty()) load_identity(options);
    load_authorities(options.ca);
    if (is_for_servers) renew_ticket_secret();
  }

  [[nodiscard]] bool is_for_servers() const noexcept override { return is_for_servers_; }

  Stream accept(Fd socket) override { return Stream(std::make_shared<TlsDevice>(*context_, std::move(socket))); }

  Task<Stream> connect(Fd socket, std::string host) override {
    const auto device = std::make_shared<TlsDevice>(*context_, std::move(socket));
    co_await device->greet(host);
    co_return Stream(device);
  }

  [[nodiscard]] std::string ticket_secret() const override { return ticket_secret_; }

  // A session that was let in under other authorities must not be resumed.
  void set_ticket_secret(std::string secret) final {
    std::array<unsigned char, 80> keys{};
    derive_bytes(secret + authorities_, keys);
    SSL_CTX_set_tlsext_ticket_keys(context_.get(), keys.data(), keys.size());
    ticket_secret_ = std::move(secret);
  }

 private:
  static void check(int status, std::string_view what, const std::string& path) {
    if (status != 1)
      throw Error(std::errc::invalid_argument, fmt::format("load the TLS {}", what), path, take_openssl_error());
  }

  void load_identity(const TlsOptions& options) {
    const std::string cert(options.cert);
    const std::string key(options.key);
    if (cert.empty() || key.empty())
      throw Error(std::errc::invalid_argument, "set up", "TLS", "it needs both a cert and a key");
    check(SSL_CTX_use_certificate_chain_file(context_.get(), cert.c_str()), "certificate", cert);
    check(SSL_CTX_use_PrivateKey_file(context_.get(), key.c_str(), SSL_FILETYPE_PEM), "key", key);
    check(SSL_CTX_check_private_key(context_.get()), "key", key);
  }

  void load_authorities(std::string_view file) {
    const std::string path(file);
    if (is_for_servers_ && path.empty()) return;
    SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    check(path.empty() ? SSL_CTX_set_default_verify_paths(context_.get())
                       : SSL_CTX_load_verify_file(context_.get(), path.c_str()),
          "authorities", path);
    if (!is_for_servers_) return;
    authorities_ = read_file_sync(path);
    constexpr std::array<unsigned char, 1> any_name{};  // OpenSSL resumes no verified session without one.
    SSL_CTX_set_session_id_context(context_.get(), any_name.data(), any_name.size());
  }

  /// In the form that Node's workers send theirs.
  void renew_ticket_secret() {
    std::array<unsigned char, 48> random{};
    check(RAND_bytes(random.data(), random.size()), "ticket keys", "");
    set_ticket_secret(fmt::format("{:02x}", fmt::join(random, "")));
  }

  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context_;
  std::string ticket_secret_;
  std::string authorities_;
  bool is_for_servers_;
};

}  // namespace
}  // namespace detail

Tls Tls::server(const TlsOptions& options) {
  Tls tls;
  tls.engine_ = std::make_shared<detail::OpenSslEngine>(options, true);
  return tls;
}

Tls Tls::client(const TlsOptions& options) {
  Tls tls;
  tls.engine_ = std::make_shared<detail::OpenSslEngine>(options, false);
  return tls;
}

}  // namespace brood
