// web_client fetch|echo|room URL CLIENTS SECONDS: prints requests/s, echoes/s, or messages/s that all clients have had.
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

namespace {

constexpr std::string_view chat_line = R"({"room":"lobby","user":"reader","text":"Is anybody out there?"})";
long count = 0;

Task<> fetch_again_and_again(std::string url) {
  for (;; ++count) {
    const auto response = co_await fetch(url);
    const auto body = co_await response.text();
    if (body != "hello\n") throw std::runtime_error("a wrong answer");
  }
}

Task<> listen_and_answer(const WebSocket& socket, bool speaks) {
  for (;; ++count) {
    if (speaks) socket.send(chat_line);
    const auto message = co_await socket.receive();
    if (message.value().data != chat_line) throw std::runtime_error("a wrong message");
  }
}

Task<double> measure(std::string kind, std::string url, std::size_t clients, double seconds) {
  std::vector<WebSocket> sockets;
  while (kind != "fetch" && sockets.size() < clients) sockets.push_back(co_await WebSocket::connect(url));
  TaskGroup lanes;
  // In a room the last speaks, once the message before has reached it.
  for (std::size_t index = 0; index < clients; ++index)
    lanes.add(kind == "fetch" ? fetch_again_and_again(url)
                              : listen_and_answer(sockets[index], kind == "echo" || index + 1 == clients));
  co_await sleep(500ms);
  const auto start = Clock::now();
  count = 0;
  co_await sleep(std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds)));
  co_return static_cast<double>(count) / std::chrono::duration<double>(Clock::now() - start).count() /
      (kind == "room" ? static_cast<double>(clients) : 1);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  std::cout << run([&] { return measure(argv[1], argv[2], std::stoul(argv[3]), std::stod(argv[4])); }) << '\n';
}
