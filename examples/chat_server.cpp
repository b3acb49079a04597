// A chat room on $PORT, over TLS if $TLS_CERT and $TLS_KEY name files. Run it alone, or under `brood cluster`.
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

constexpr auto page =
    R"(<!doctype html><meta charset="utf-8"><title>Chat</title><pre id="log"></pre><input id="line" autofocus>
<script>
  let socket;
  (function join() {
    socket = new WebSocket(location.origin.replace('http', 'ws') + '/chat');
    socket.onmessage = ({ data }) => log.append(data, '\n');
    socket.onclose = () => setTimeout(join, 500);
  })();
  line.onchange = () => (socket.send(line.value), (line.value = ''));
</script>)";

/// This worker's clients. The bus joins it to the other workers' rooms.
using Room = std::vector<std::weak_ptr<WebSocket>>;

Task<> relay(Subscription messages, Room& room) {
  messages.unref();
  while (true) {
    const auto message = co_await messages.receive();
    const Value& value = message.value;
    for (const auto& member : room) {
      const auto client = member.lock();
      if (!client) continue;
      if (message.is_gap) client->close(1013, "messages were missed");
      if (value.is<Buffer>()) client->send_binary(value.get<Buffer>().bytes);
      if (value.is<std::string>()) client->send(value.get<std::string>());
    }
  }
}

Task<> chat(const Bus& bus, Room& room, std::shared_ptr<WebSocket> client) {
  std::erase_if(room, [](const auto& member) { return member.expired(); });
  room.push_back(client);
  while (const auto message = co_await client->receive()) {
    const Value value = message->is_binary ? Value(Buffer(message->data)) : Value(message->data);
    co_await bus.publish("chat", value);
  }
}

Task<> serve_chat() {
  const Bus bus;
  Room room;
  const auto relaying = relay(co_await bus.subscribe("chat"), room);

  http::Router routes;
  routes.get("/", [](auto&, auto& response) { response.set_header("Content-Type", "text/html").end(page); });
  routes.get("/chat", [&](auto& request, auto& response) {
    return chat(bus, room,
                std::make_shared<WebSocket>(WebSocket::accept(request, response, {.max_message_size = 8 << 20})));
  });

  const auto cert = get_env("TLS_CERT").value_or("");
  const auto key = get_env("TLS_KEY").value_or("");
  const auto tls = cert.empty() && key.empty() ? Tls() : Tls::server({.cert = cert, .key = key});
  const auto port = static_cast<std::uint16_t>(std::stoi(get_env("PORT").value_or("8000")));
  const auto server = co_await http::listen({.port = port, .tls = tls}, routes);
  std::cout << "chatting on port " << server.address().port << '\n' << std::flush;
  const auto on_term = on_signal(SIGTERM, [&] { return server.close(); });
  co_await server.closed();
}

int main() {
  try {
    run(serve_chat);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
