#include "io/pairs.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include <brood/base/error.hpp>

#include "io/polled_device.hpp"

namespace brood {

std::pair<Fd, Fd> detail::open_pipe_pair() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw last_error("create", "a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::pair<Fd, Fd> detail::open_socket_pair(int flags) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0, ends.data()) != 0)
    throw last_error("create", "a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd detail::reopen(int fd, int flags) {
  return Fd(open(("/proc/self/fd/" + std::to_string(fd)).c_str(), flags | O_CLOEXEC | O_NOCTTY));
}

StreamPair make_pipe() {
  auto [reading, writing] = detail::open_pipe_pair();
  return {detail::pipe_stream(std::move(reading)), detail::pipe_stream(std::move(writing))};
}

StreamPair make_socket_pair() {
  auto [first, second] = detail::open_socket_pair();
  return {detail::socket_stream(std::move(first)), detail::socket_stream(std::move(second))};
}

}  // namespace brood
