#include "io/blocking_io.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include <brood/base/error.hpp>

namespace brood::detail {
namespace {

/// After a call has failed: waits if that can help, and says whether to call again.
bool worth_retrying(int fd, short event) noexcept {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd wanted{fd, event, 0};
  poll(&wanted, 1, -1);
  return true;
}

}  // namespace

std::size_t write_some(int fd, std::string_view bytes) noexcept {
  while (true) {
    if (const auto count = write(fd, bytes.data(), bytes.size()); count >= 0) return static_cast<std::size_t>(count);
    if (!worth_retrying(fd, POLLOUT)) return 0;
  }
}

void write_all(int fd, std::string_view bytes, std::string_view subject) {
  while (!bytes.empty()) {
    const auto count = write_some(fd, bytes);
    if (count == 0) throw last_error("write", subject);
    bytes.remove_prefix(count);
  }
}

std::size_t read_some(int fd, std::span<char> buffer, std::string_view subject) {
  while (true) {
    if (const auto count = read(fd, buffer.data(), buffer.size()); count >= 0) return static_cast<std::size_t>(count);
    if (!worth_retrying(fd, POLLIN)) throw last_error("read", subject);
  }
}

}  // namespace brood::detail
