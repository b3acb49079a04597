#include "io/polled_device.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include <brood/base/error.hpp>

#include "base/signal_block.hpp"
#include "io/descriptor_message.hpp"

namespace brood::detail {
namespace {

constexpr std::size_t most_unclaimed_descriptors = 64;

std::optional<std::size_t> outcome(long count, std::string_view operation, bool is_socket) {
  if (count >= 0) return count;
  if (errno == EAGAIN || errno == EINTR) return std::nullopt;
  throw last_error(operation, is_socket ? "a socket" : "a pipe");
}

}  // namespace

FdWatcher& PolledDevice::watcher() {
  if (watcher_) return *watcher_;
  // Other processes may share a socket's mode, and our own calls do not need it changed.
  const int flags = is_socket_ ? fcntl(fd_.get(), F_GETFL) : O_NONBLOCK;
  watcher_.emplace(fd_.get()).set_referenced(referenced_);
  if ((flags & O_NONBLOCK) == 0) fcntl(fd_.get(), F_SETFL, flags);
  return *watcher_;
}

std::optional<std::size_t> PolledDevice::read(std::span<char> buffer) {
  if (!fd_) return 0;
  long count = 0;
  if (accepts_descriptors_) {
    count = receive_with_descriptors(buffer);
  } else if (is_socket_) {
    count = recv(fd_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  } else {
    watcher();
    count = ::read(fd_.get(), buffer.data(), buffer.size());
    if (count < 0 && errno == EIO) count = 0;  // A terminal whose other side has closed.
  }
  // A short read has emptied the kernel's buffer.
  if (count != 0) full_reads_left_ = count == static_cast<long>(buffer.size()) ? full_reads_left_ - 1 : 0;
  return outcome(count, "read from", is_socket_);
}

long PolledDevice::receive_with_descriptors(std::span<char> buffer) {
  DescriptorMessage message(buffer.data(), buffer.size());
  const long count = recvmsg(fd_.get(), &message.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  const cmsghdr* control = count > 0 ? CMSG_FIRSTHDR(&message.header) : nullptr;
  if (control != nullptr && control->cmsg_type == SCM_RIGHTS && control->cmsg_len >= CMSG_LEN(sizeof(int))) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(control), sizeof number);
    descriptors_.emplace_back(number);
    if (descriptors_.size() > most_unclaimed_descriptors) {
      throw Error(std::errc::protocol_error, "read from", "a socket",
                  "the peer keeps sending descriptors that no message claims");
    }
  }
  return count;
}

Fd PolledDevice::take_descriptor() {
  if (descriptors_.empty()) return {};
  Fd oldest = std::move(descriptors_.front());
  descriptors_.pop_front();
  return oldest;
}

std::optional<std::size_t> PolledDevice::write(std::string_view bytes, int attached) {
  if (attached >= 0)
    return outcome(send_with_descriptor(fd_.get(), bytes, attached), "send a descriptor over", is_socket_);
  const long count =
      is_socket_ ? send(fd_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL) : write_to_pipe(bytes);
  return outcome(count, "write to", is_socket_);
}

std::size_t PolledDevice::write_both(std::string_view first, std::string_view second) noexcept {
  std::array<iovec, 2> parts{
      {{const_cast<char*>(first.data()), first.size()}, {const_cast<char*>(second.data()), second.size()}}};
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  return static_cast<std::size_t>(std::max(sendmsg(fd_.get(), &message, MSG_DONTWAIT | MSG_NOSIGNAL), 0L));
}

// Pipes have no MSG_NOSIGNAL, and SIGPIPE's action belongs to the host program.
long PolledDevice::write_to_pipe(std::string_view bytes) {
  watcher();
  const SignalBlock no_sigpipe(SIGPIPE);
  const long count = ::write(fd_.get(), bytes.data(), bytes.size());
  const int error = errno;
  // The reader may also leave midway, which raises the signal and returns a short count.
  if (count < 0 ? error == EPIPE : count < static_cast<long>(bytes.size())) no_sigpipe.discard_pending();
  errno = error;
  return count;
}

Task<> PolledDevice::readable() {
  if (fd_) co_await watcher().readable();
  full_reads_left_ = reads_per_turn;
}

Task<> PolledDevice::writable() {
  if (fd_) co_await watcher().writable();
}

void PolledDevice::end_writing() noexcept {
  if (is_socket_) {
    shutdown(fd_.get(), SHUT_WR);
  } else {
    close();
  }
}

Fd PolledDevice::close() noexcept {
  if (watcher_) watcher_->close();
  descriptors_.clear();
  return std::move(fd_);
}

void PolledDevice::set_referenced(bool referenced) noexcept {
  referenced_ = referenced;
  if (watcher_) watcher_->set_referenced(referenced);
}

}  // namespace brood::detail
