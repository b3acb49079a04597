#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <brood/core/join.hpp>
#include <brood/io/net.hpp>

#include "base/wtf8.hpp"
#include "http/wire/message_parser.hpp"
#include "web/parsed_url.hpp"
#include "web/websocket_connection.hpp"

namespace brood {
namespace {

using detail::WebSocketConnection;

constexpr std::size_t key_length = 24;

std::string base64_of(std::span<const unsigned char> bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes.data(), static_cast<int>(bytes.size()));
  return text;
}

/// How a server shows that it has understood the handshake.
std::string answer_to(std::string_view key) {
  const auto text = std::string(key) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return base64_of(digest);
}

std::string handshake_for(const detail::ParsedUrl& url, const std::string& key, const WebSocketOptions& options) {
  const auto with = [&](const char* mark, CURLUPart which) {
    return url.part(which).empty() ? "" : mark + url.part(which);
  };
  if (!url.part(CURLUPART_USER).empty())
    throw Error(std::errc::invalid_argument, "connect to", url.label(),
                "give its user in an Authorization header, not in the URL");
  auto text = fmt::format(
      "GET {}{} HTTP/1.1\r\nHost: {}{}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: "
      "13\r\nSec-WebSocket-Key: {}\r\n",
      url.part(CURLUPART_PATH), with("?", CURLUPART_QUERY), url.part(CURLUPART_HOST), with(":", CURLUPART_PORT), key);
  std::vector headers(options.headers.all().begin(), options.headers.all().end());
  if (!options.protocol.empty()) headers.push_back({"Sec-WebSocket-Protocol", options.protocol});
  for (const auto& [name, value] : headers) {
    if (!detail::is_token(name) || !detail::is_field_value(value))
      throw Error(std::errc::invalid_argument, "connect to", url.label(),
                  "a header's name is not a token, or its value holds a line break or another control character");
    text += fmt::format("{}: {}\r\n", name, value);
  }
  return text + "\r\n";
}

/// Leaves in `link.head` what has come after it.
Task<> read_response_head(http::Upgraded& link, detail::ResponseParser& parser, std::string label) {
  while (!parser.has_head()) {
    const auto piece = co_await link.socket.read();
    if (!piece) throw Error(std::errc::connection_reset, "connect to", label, "it closed without an answer");
    try {
      link.head.erase(0, parser.read_head(link.head.append(*piece)));
    } catch (const detail::Rejection&) {
      throw Error(std::errc::protocol_error, "connect to", label, "its answer is not HTTP");
    }
  }
}

const Tls& default_client_tls() {
  static const auto* const tls = new Tls(Tls::client());
  return *tls;
}

Task<std::shared_ptr<WebSocketConnection>> shake_hands(std::string_view text, WebSocketOptions options) {
  const detail::ParsedUrl url(text, "ws");
  std::array<unsigned char, 16> random{};
  RAND_bytes(random.data(), random.size());
  const auto key = base64_of(random);
  const auto handshake = handshake_for(url, key, options);
  const std::string offered(options.protocol);

  auto host = url.part(CURLUPART_HOST);
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  ConnectOptions where{.host = host, .port = static_cast<std::uint16_t>(url.is_secure() ? 443 : 80)};
  if (const auto port = url.part(CURLUPART_PORT); !port.empty())
    where.port = static_cast<std::uint16_t>(std::stoi(port));
  if (url.is_secure()) where.tls = options.tls && *options.tls ? *options.tls : default_client_tls();
  http::Upgraded link;
  link.socket = co_await connect(where);
  link.socket.write(handshake);
  detail::ResponseParser parser(std::size_t{64} << 10);
  co_await read_response_head(link, parser, url.label());

  const auto& head = parser.head();
  const auto agreed = head.find("Sec-WebSocket-Protocol").value_or("");
  if (head.status != 101)
    throw Error(std::errc::connection_refused, "connect to", url.label(),
                fmt::format("it answered with {}", head.status));
  if (!head.is_upgrade || head.find("Sec-WebSocket-Accept") != answer_to(key) ||
      head.find("Sec-WebSocket-Extensions") || (!agreed.empty() && !detail::has_token(offered, agreed)))
    throw Error(std::errc::protocol_error, "connect to", url.label(), "its answer does not fit the handshake");
  co_return std::make_shared<WebSocketConnection>(std::move(link), true, options, std::string(agreed));
}

}  // namespace

WebSocket WebSocket::accept(http::Request& request, http::Response& response, const WebSocketOptions& options) {
  if (request.method() != "GET" || !request.is_upgrade() ||
      !detail::has_token(request.header("Upgrade").value_or(""), "websocket"))
    throw http::StatusError(426, "this is for WebSockets");
  const auto key = request.header("Sec-WebSocket-Key").value_or("");
  if (request.header("Sec-WebSocket-Version") != "13" || key.size() != key_length || request.has_body())
    throw http::StatusError(400, "a WebSocket handshake needs version 13 and a key, and has no body");
  const bool is_offered = !options.protocol.empty() &&
                          detail::has_token(request.header("Sec-WebSocket-Protocol").value_or(""), options.protocol);
  if (is_offered) response.set_header("Sec-WebSocket-Protocol", options.protocol);
  const auto going_away = std::make_shared<Event<>>();
  auto link = response.set_header("Sec-WebSocket-Accept", answer_to(key)).upgrade("websocket", going_away);
  auto connection = std::make_shared<WebSocketConnection>(std::move(link), false, options,
                                                          std::string(is_offered ? options.protocol : ""));
  connection->going_away = going_away;
  going_away->on([own = connection.get()] { own->close(1001, {}); });
  return WebSocket(std::move(connection));
}

Task<WebSocket> WebSocket::connect(std::string_view url, const WebSocketOptions& options) {
  co_return WebSocket(co_await timeout(shake_hands(url, options), options.connect_timeout));
}

WebSocket::WebSocket(std::shared_ptr<WebSocketConnection> connection)
    : connection_(std::move(connection)), exceptions_at_start_(std::uncaught_exceptions()) {
  background(WebSocketConnection::run(connection_));
}

WebSocket& WebSocket::operator=(WebSocket&& other) noexcept {
  WebSocket replaced;
  replaced.connection_ = std::exchange(connection_, std::move(other.connection_));
  return *this;
}

WebSocket::~WebSocket() {
  if (connection_) connection_->abandon(std::uncaught_exceptions() > exceptions_at_start_ ? 1011 : 1000);
}

const std::shared_ptr<WebSocketConnection>& WebSocket::connection() const {
  if (!connection_) throw Error(std::errc::bad_file_descriptor, "use", "a WebSocket", "the handle is empty");
  return connection_;
}

Task<std::optional<WebSocketMessage>> WebSocket::receive() const { return WebSocketConnection::receive(connection()); }

bool WebSocket::send(std::string_view text) const {
  if (!detail::is_utf8(text))
    throw Error(std::errc::illegal_byte_sequence, "send on", "a WebSocket", "the text is not UTF-8; use send_binary");
  return connection()->send(text, false);
}

bool WebSocket::send_binary(std::string_view bytes) const { return connection()->send(bytes, true); }

Task<> WebSocket::drained() const { return WebSocketConnection::drained(connection()); }

void WebSocket::close(int code, std::string_view reason) const {
  const bool may_be_sent =
      (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) || (code >= 3000 && code <= 4999);
  if (!may_be_sent || reason.size() > 123 || !detail::is_utf8(reason)) {
    throw Error(
        std::errc::invalid_argument, "close", "a WebSocket",
        "its code must be 1000 to 1003, 1007 to 1014 or 3000 to 4999, and its reason at most 123 bytes of UTF-8");
  }
  connection()->close(code, reason);
}

Task<CloseStatus> WebSocket::closed() const { return WebSocketConnection::closed(connection()); }

bool WebSocket::is_open() const { return connection()->is_open(); }

const std::string& WebSocket::protocol() const { return connection()->protocol; }

}  // namespace brood
