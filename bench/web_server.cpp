// The twin of peers/web_server.js, on $PORT, with TLS if $TLS_CERT and $TLS_KEY are set.
#include <unistd.h>

#include <list>

#include <brood/brood.hpp>

using namespace brood;

Task<> converse(WebSocket socket, bool is_room) {
  static std::list<WebSocket> room;
  const auto own = room.insert(room.end(), std::move(socket));
  while (const auto message = co_await own->receive()) {
    const auto end = is_room ? room.end() : std::next(own);
    for (auto client = is_room ? room.begin() : own; client != end; ++client) client->send(*message);
  }
  room.erase(own);
}

Task<> answer(http::Request& request, http::Response& response) {
  if (request.is_upgrade()) return converse(WebSocket::accept(request, response), request.path() == "/room");
  response.end(request.path() == "/pid" ? std::to_string(getpid()) : "hello\n");
  return {};
}

int main() {
  const auto port = static_cast<std::uint16_t>(std::stoi(get_env("PORT").value()));
  const auto cert = get_env("TLS_CERT").value_or("");
  const auto key = get_env("TLS_KEY").value_or("");
  const auto tls = cert.empty() ? Tls() : Tls::server({.cert = cert, .key = key});
  run([&] { return http::serve({.port = port, .tls = tls}, answer); });
}
