#include <sys/stat.h>
#include <unistd.h>

#include <brood/base/error.hpp>
#include <brood/core/task_group.hpp>
#include <brood/core/timer.hpp>
#include <brood/io/stream.hpp>

#include "core/loop.hpp"
#include "io/file_device.hpp"
#include "io/polled_device.hpp"
#include "io/scratch.hpp"
#include "io/socket.hpp"
#include "io/write_queue.hpp"

namespace brood {
namespace {

std::shared_ptr<detail::Device> device_for(Fd fd) {
  struct stat status{};
  if (fstat(fd.get(), &status) != 0) throw last_error("open", "a stream");
  const bool is_socket = S_ISSOCK(status.st_mode);
  if (is_socket || S_ISFIFO(status.st_mode) || isatty(fd.get()) != 0)
    return std::make_shared<detail::PolledDevice>(std::move(fd), is_socket);
  return std::make_shared<detail::FileDevice>(std::move(fd));
}

Error closed_stream() { return {std::errc::broken_pipe, "use", "a stream", "it is closed"}; }

}  // namespace

/// Shared with the tasks that use the stream, which may outlive its handle.
class Stream::State {
 public:
  explicit State(std::shared_ptr<detail::Device> owned) noexcept : device(std::move(owned)) {}

  bool write(std::string_view bytes, Fd attached) {
    if (write_error) std::rethrow_exception(write_error);
    if (ending) throw closed_stream();
    if (queue.size() >= queue_limit) {
      throw Error(std::errc::no_buffer_space, "write to", "a stream", "512 MiB are queued already; wait for drained()");
    }
    has_written_ = true;
    if (queue.empty() && !bytes.empty()) {
      if (const auto count = device->write(bytes, attached.get())) {
        bytes.remove_prefix(*count);
        attached.close();
      }
    }
    if (!bytes.empty()) {
      queue.push(bytes, std::move(attached));
      if (!flusher_.pending()) flusher_ = flush();
    }
    return queue.size() <= high_water_mark;
  }

  Fd close() noexcept {
    if (!queue.empty() && !write_error) write_error = std::make_exception_ptr(closed_stream());
    ending = true;
    has_written_ = false;
    flusher_.cancel();
    queue.clear();
    emptied.notify_all();
    token.reset();
    return device->close();
  }

  /// The kernel drops what a closed socket has not sent if the peer has said anything that was not read.
  [[nodiscard]] bool has_undelivered() const noexcept {
    return !queue.empty() || (has_written_ && detail::has_unsent_bytes(device->fd()));
  }

  static Task<> close_when_drained(std::shared_ptr<State> self) {
    using namespace std::chrono_literals;
    while (!self->queue.empty()) co_await self->emptied;
    // There is no event for this. After so long, the rest is left to the kernel.
    for (Duration pause = 1ms; pause < 2s && self->has_undelivered(); pause += pause / 4) co_await sleep(pause);
    self->close();
  }

  std::shared_ptr<detail::Device> device;
  detail::WriteQueue queue;
  Condition emptied;
  std::exception_ptr write_error;
  std::shared_ptr<void> token;
  bool ending = false;

 private:
  Task<> flush() {
    try {
      while (!queue.empty()) {
        co_await device->writable();
        queue.flush_to(*device);
      }
      if (ending) device->end_writing();
    } catch (const Error&) {
      write_error = std::current_exception();
      queue.clear();
    }
    emptied.notify_all();
  }

  Task<> flusher_;
  bool has_written_ = false;
};

Stream::Stream(Fd fd) : Stream(device_for(std::move(fd))) {}

Stream::Stream(std::shared_ptr<detail::Device> device) : state_(std::make_shared<State>(std::move(device))) {}

Stream& Stream::operator=(Stream&& other) noexcept {
  Stream replaced;
  replaced.state_ = std::exchange(state_, std::move(other.state_));
  return *this;
}

Stream::~Stream() {
  if (state_ && state_->has_undelivered() && detail::Loop::find() != nullptr) {
    background(State::close_when_drained(std::move(state_)));
  } else {
    destroy();
  }
}

const std::shared_ptr<Stream::State>& Stream::state() const {
  if (!state_) throw closed_stream();
  return state_;
}

Task<std::size_t> Stream::read_into(std::span<char> buffer) {
  const auto self = state();
  if (!self->device->worth_reading()) co_await self->device->readable();
  while (true) {
    if (const auto count = self->device->read(buffer)) co_return *count;
    co_await self->device->readable();
  }
}

Task<std::optional<std::string>> Stream::read() {
  const auto self = state();
  if (!self->device->worth_reading()) co_await self->device->readable();
  while (true) {
    const auto buffer = detail::scratch();
    const auto count = self->device->read(buffer);
    if (count == 0U) co_return std::nullopt;
    if (count) co_return std::string(buffer.data(), *count);
    co_await self->device->readable();
  }
}

Task<std::string> Stream::read_all(std::size_t limit) {
  const auto self = state();
  std::string all;
  while (true) {
    const auto buffer = detail::scratch();
    const auto count = self->device->read(buffer);
    if (count == 0U) co_return all;
    if (count > limit - all.size()) {
      throw Error(std::errc::value_too_large, "read", "a stream",
                  "it holds more than " + std::to_string(limit) + " bytes");
    }
    detail::append_in_bulk(all, {buffer.data(), count.value_or(0)});
    if (!count || !self->device->worth_reading()) co_await self->device->readable();
  }
}

Task<> Stream::readable() {
  const auto self = state();
  co_await self->device->readable();
}

std::optional<std::size_t> Stream::try_read(std::span<char> buffer) { return state()->device->read(buffer); }

bool Stream::write(std::string_view bytes) { return state()->write(bytes, {}); }

bool Stream::write_both(std::string_view first, std::string_view second) {
  const auto count = is_writable() && queued() == 0 ? state_->device->write_both(first, second) : 0;
  const auto of_first = std::min(count, first.size());
  write(first.substr(of_first));
  return write(second.substr(count - of_first));
}

bool Stream::write(std::string_view bytes, Fd attached) { return state()->write(bytes, std::move(attached)); }

Task<> Stream::drained() {
  const auto self = state();
  while (!self->queue.empty()) co_await self->emptied;
  if (self->write_error) std::rethrow_exception(self->write_error);
}

void Stream::end() {
  if (!std::exchange(state()->ending, true) && state_->queue.empty()) state_->device->end_writing();
}

void Stream::destroy() noexcept {
  if (state_) state_->close();
}

void Stream::accept_descriptors() { state()->device->accept_descriptors(); }

Fd Stream::take_descriptor() { return state()->device->take_descriptor(); }

void Stream::unref() noexcept {
  if (state_) state_->device->set_referenced(false);
}

void Stream::ref() noexcept {
  if (state_) state_->device->set_referenced(true);
}

std::size_t Stream::queued() const noexcept { return state_ ? state_->queue.size() : 0; }

bool Stream::is_writable() const noexcept { return state_ && !state_->ending && !state_->write_error; }

bool Stream::has_read_ahead() const noexcept { return state_ && state_->device->has_read_ahead(); }

Address Stream::local_address() const { return state()->device->local_address(); }

Address Stream::remote_address() const { return state()->device->remote_address(); }

int Stream::fd() const noexcept { return state_ ? state_->device->fd() : -1; }

Fd Stream::release() && {
  if (!state()->queue.empty()) {
    throw Error(std::errc::device_or_resource_busy, "release", "a stream", "it has bytes to write; wait for drained()");
  }
  if (has_read_ahead())
    throw Error(std::errc::device_or_resource_busy, "release", "a stream",
                "it has read ahead or is encrypted, so its descriptor is not all of it");
  return std::exchange(state_, nullptr)->close();
}

void Stream::hold_while_open(std::shared_ptr<void> token) { state()->token = std::move(token); }

Task<> pipe(Stream& from, Stream& to) {
  from.state()->device->expect_steady_reader();
  while (const auto piece = co_await from.read()) {
    if (!to.write(*piece)) co_await to.drained();
  }
  to.end();
  co_await to.drained();
}

Stream detail::pipe_stream(Fd fd) { return Stream(std::make_shared<PolledDevice>(std::move(fd), false)); }

Stream detail::socket_stream(Fd fd) { return Stream(std::make_shared<PolledDevice>(std::move(fd), true)); }

}  // namespace brood
