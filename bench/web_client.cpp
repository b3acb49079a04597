// web_client fetch|echo|room URL CLIENTS: prints requests/s, echoes/s, or messages/s that all clients have had.
#include "loads.hpp"

using namespace brood;

namespace {

constexpr std::string_view chat_line = R"({"room":"lobby","user":"reader","text":"Is anybody out there?"})";

Task<> fetch_from(std::string url, int clients) {
  const auto request = [&]() -> Task<> {
    const auto response = co_await fetch(url);
    const auto body = co_await response.text();
    check(body == "hello\n");
  };
  co_await print_rate_of(clients, request);
}

Task<> hear(const WebSocket& socket) {
  const auto message = co_await socket.receive();
  check(message.value().data == chat_line);
}

Task<> listen_to(const WebSocket& socket) {
  while (true) co_await hear(socket);
}

Task<> chat(std::string url, std::size_t clients, bool is_room) {
  std::vector<WebSocket> sockets;
  while (sockets.size() < clients) sockets.push_back(co_await WebSocket::connect(url));
  Meter meter;
  const auto speak = [&](const WebSocket& socket) -> Task<> {
    for (; meter.is_running(); meter.count()) {
      socket.send(chat_line);
      co_await hear(socket);
    }
  };
  TaskGroup listeners;
  TaskGroup speakers;
  // In a room only the last speaks, once the message before has reached it.
  for (const auto& socket : sockets) {
    const bool only_listens = is_room && &socket != &sockets.back();
    only_listens ? listeners.add(listen_to(socket)) : speakers.add(speak(socket));
  }
  co_await speakers.wait();
  meter.print_rate();
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string_view kind = argv[1];
  run([&] {
    return kind == "fetch" ? fetch_from(argv[2], std::stoi(argv[3]))
                           : chat(argv[2], std::stoul(argv[3]), kind == "room");
  });
}
