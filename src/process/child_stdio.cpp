#include "process/child_stdio.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/pairs.hpp"
#include "ipc/brood_mark.hpp"

namespace brood::detail {
namespace {

Error bad_stdio(std::string_view cause) { return {std::errc::invalid_argument, "spawn", "with this stdio", cause}; }

/// Most programs expect that. Our own calls on a socket ask not to block, so they still work.
void make_blocking(int fd) {
  if (const int flags = fcntl(fd, F_GETFL); flags > 0 && (flags & O_NONBLOCK) != 0)
    fcntl(fd, F_SETFL, flags & ~O_NONBLOCK);
}

}  // namespace

ChildStdio::ChildStdio(const ProcessOptions& options, StdioDefaults defaults) : terminal_size_(options.terminal_size) {
  const auto slots = options.stdio.slots();
  if (options.input) defaults[0] = Stdio::pipe;
  streams.resize(slots.size());
  for (std::size_t number = 0; number < slots.size(); ++number) {
    auto slot = slots[number];
    if (slot.mode == Stdio::standard) slot.mode = number < defaults.size() ? defaults[number] : Stdio::ignore;
    child_fds.push_back(open(number, slot));
  }
  if (options.input && !streams[0]) throw bad_stdio("there is input, so stdin must be a pipe");
}

int ChildStdio::open(std::size_t number, const Stdio::Slot& slot) {
  switch (slot.mode) {
    case Stdio::pipe: return open_pipe(number);
    case Stdio::terminal: return open_terminal(number);
    case Stdio::ipc: return open_channel(number);
    case Stdio::to_stdout:
      if (number <= 1) throw bad_stdio("only a descriptor after stdout can be sent to it");
      return child_fds[1];
    case Stdio::inherit:
      if (slot.stream != nullptr) return lend(*slot.stream);
      if (slot.fd && *slot.fd < 0) throw bad_stdio("a descriptor is negative");
      if (number <= 2) make_blocking(slot.fd.value_or(static_cast<int>(number)));
      return slot.fd.value_or(static_cast<int>(number));
    default:
      if (number > 2) return -1;
      Fd null(::open("/dev/null", O_RDWR | O_CLOEXEC));
      if (!null) throw last_error("open", "/dev/null");
      return keep_until_launched(std::move(null));
  }
}

// Real pipes for the first three: a child cannot open /dev/stdout if it is a socket, as it is under Node.
int ChildStdio::open_pipe(std::size_t number) {
  const bool both_ways = number > 2;
  auto [reading, writing] = both_ways ? open_socket_pair() : open_pipe_pair();
  if (number == 0) {
    streams[number] = pipe_stream(std::move(writing));
    return keep_until_launched(std::move(reading));
  }
  outputs.push_back(std::make_shared<ChildOutput>(std::move(reading), both_ways));
  streams[number] = Stream(outputs.back());
  return keep_until_launched(std::move(writing));
}

int ChildStdio::open_terminal(std::size_t number) {
  if (!terminal) terminal.emplace(terminal_size_);
  if (number == 0) {
    streams[number] = pipe_stream(terminal->copy_of_own_end());
  } else if (!std::exchange(is_terminal_read_, true)) {
    streams[number] = Stream(outputs.emplace_back(std::make_shared<ChildOutput>(terminal->copy_of_own_end(), false)));
  }
  return terminal->child_end();
}

int ChildStdio::open_channel(std::size_t number) {
  if (channel_number) throw bad_stdio("a child can have only one ipc channel");
  auto [ours, theirs] = open_socket_pair();
  mark_as_brood(ours.get());
  channel_number = number;
  channel_socket = std::move(ours);
  return keep_until_launched(std::move(theirs));
}

int ChildStdio::lend(Stream& stream) {
  struct stat status{};
  if (fstat(stream.fd(), &status) != 0) throw bad_stdio("a stream is closed");
  if (stream.queued() > 0) throw bad_stdio("a stream still has bytes to write; wait for drained()");
  if (stream.has_read_ahead())
    throw bad_stdio("a stream has read ahead, which the child would miss; pipe() it instead");
  if (S_ISFIFO(status.st_mode)) handed_over_.push_back(&stream);
  // A terminal's stream goes on needing its mode, so the child gets one of its own.
  if (isatty(stream.fd()) != 0) {
    if (Fd own = reopen(stream.fd(), O_RDWR)) return keep_until_launched(std::move(own));
  }
  make_blocking(stream.fd());
  return stream.fd();
}

int ChildStdio::keep_until_launched(Fd fd) { return child_ends_.emplace_back(std::move(fd)).get(); }

void ChildStdio::close_handed_over() noexcept {
  for (Stream* stream : handed_over_) stream->destroy();
}

}  // namespace brood::detail
