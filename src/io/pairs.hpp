#pragma once

#include <utility>

#include <brood/base/fd.hpp>

namespace brood::detail {

/// The reading end, then the writing end. Both block, and close on exec.
std::pair<Fd, Fd> open_pipe_pair();
/// `flags` may be `SOCK_NONBLOCK`.
std::pair<Fd, Fd> open_socket_pair(int flags = 0);
/// The same pipe or terminal, with flags of its own. Empty if it cannot be opened.
Fd reopen(int fd, int flags);

}  // namespace brood::detail
