#include "blocking_run.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

namespace brood::addon {

int BlockingRun::run(LaunchedChild& child) {
  child_ = &child;
  auto& process = *child.process;
  std::vector<pollfd> waits(pipes.size() + 1);
  while (!process.status() || std::ranges::any_of(child.pipes, &Fd::operator bool)) {
    for (std::size_t number = 0; number < pipes.size(); ++number)
      waits[number] = {child.pipes[number].get(), static_cast<short>(pipes[number].is_input ? POLLOUT : POLLIN), 0};
    waits.back() = {process.status() ? -1 : process.pidfd(), POLLIN, 0};
    const auto left = deadline ? std::chrono::ceil<std::chrono::milliseconds>(*deadline - Clock::now()).count() : -1;
    if (deadline && left <= 0) {
      give_up(ETIMEDOUT);
      continue;
    }
    poll(waits.data(), waits.size(), static_cast<int>(std::min<std::int64_t>(left, std::numeric_limits<int>::max())));

    for (std::size_t number = 0; number < pipes.size(); ++number) {
      auto& socket = child.pipes[number];
      if (waits[number].revents == 0 || !socket) continue;
      pipes[number].is_input ? write_to(socket, pipes[number]) : read_from(socket, pipes[number]);
    }
    if (waits.back().revents != 0 && process.try_reap()) end_survivors();
  }
  return -(error_ != 0 ? error_ : pipe_error_);
}

void BlockingRun::write_to(Fd& socket, Pipe& pipe) {
  auto& bytes = pipe.unwritten;
  const long count = bytes.empty() ? 0 : send(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (count < 0 && pipe_error_ == 0) pipe_error_ = errno == ECONNRESET ? EPIPE : errno;
  bytes.remove_prefix(count < 0 ? bytes.size() : static_cast<std::size_t>(count));
  if (!bytes.empty()) return;
  shutdown(socket.get(), SHUT_WR);
  pipe.ended_input = std::move(socket);
}

void BlockingRun::read_from(Fd& socket, Pipe& pipe) {
  std::array<char, std::size_t{64} << 10> piece;  // NOLINT(*-member-init)
  const long count = recv(socket.get(), piece.data(), piece.size(), MSG_DONTWAIT);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (count < 0 && pipe_error_ == 0) pipe_error_ = errno;
  if (count <= 0) {
    socket.close();
    return;
  }
  pipe.output.append(piece.data(), static_cast<std::size_t>(count));
  bytes_read_ += static_cast<double>(count);
  if (max_buffer > 0 && bytes_read_ > max_buffer) give_up(ENOBUFS);
}

void BlockingRun::give_up(int error) {
  error_ = error;
  deadline.reset();
  const int refusal = child_->kill(kill_signal);
  if (refusal != 0 && refusal != -ESRCH) child_->kill(SIGKILL);
  for (auto& socket : child_->pipes) socket = {};
}

// There is no event for a group becoming empty.
void BlockingRun::end_survivors() {
  for (const auto end = Clock::now() + ProcessOptions().kill_grace; child_->dismiss_survivors();) {
    if (Clock::now() > end) {
      child_->kill(SIGKILL);
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace brood::addon
