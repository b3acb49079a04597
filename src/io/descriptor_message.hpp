#pragma once

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <string_view>

namespace brood::detail {

/// One buffer and room for one descriptor. The kernel closes any further ones that a peer attaches.
struct DescriptorMessage {
  DescriptorMessage(void* bytes, std::size_t size) : data{bytes, size} {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = CMSG_LEN(sizeof(int));
  }

  iovec data;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

/// As `send`, without blocking.
[[nodiscard]] inline long send_with_descriptor(int socket, std::string_view bytes, int attached) noexcept {
  DescriptorMessage message(const_cast<char*>(bytes.data()), bytes.size());
  cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  control->cmsg_len = CMSG_LEN(sizeof attached);
  std::memcpy(CMSG_DATA(control), &attached, sizeof attached);
  return sendmsg(socket, &message.header, MSG_DONTWAIT | MSG_NOSIGNAL);
}

}  // namespace brood::detail
