// The limit for an HTTP server: a canned reply to each request on $PORT, with no parsing.
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <brood/brood.hpp>

using namespace brood;

[[noreturn]] void reply_for_ever(int listener) {
  const auto pid = std::to_string(getpid());
  const auto reply = "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(pid.size()) + "\r\n\r\n" + pid;
  const int poller = epoll_create1(0);
  const auto watch = [&](int fd) {
    epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
    epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event);
  };
  watch(listener);
  std::array<epoll_event, 1024> events{};
  std::array<char, 16384> request{};
  while (true) {
    for (int index = epoll_wait(poller, events.data(), events.size(), -1) - 1; index >= 0; --index) {
      const int fd = events[static_cast<std::size_t>(index)].data.fd;
      if (fd == listener) {
        watch(accept(listener, nullptr, nullptr));
      } else if (recv(fd, request.data(), request.size(), 0) <= 0 ||
                 send(fd, reply.data(), reply.size(), MSG_NOSIGNAL) < 0) {
        close(fd);
      }
    }
  }
}

int main() {
  run([]() -> Task<> {
    const auto listener = co_await listen({.port = static_cast<std::uint16_t>(std::stoi(get_env("PORT").value()))});
    reply_for_ever(listener.fd());
  });
}
