#include "ipc/outbox.hpp"

#include <fcntl.h>

#include "io/socket.hpp"
#include "ipc/handle_envelope.hpp"

namespace brood::detail {
namespace {

constexpr int most_handle_attempts = 4;

}  // namespace

void Outbox::send(const Value& value) {
  if (held_.empty()) {
    send_at_once(value);
    return;
  }
  frame_.clear();
  write_frame(mode_, value, frame_);
  hold({.frame = std::string(frame_.view())});
}

void Outbox::send_at_once(const Value& value, Fd attached) {
  frame_.clear();
  write_frame(mode_, value, frame_);
  attached ? stream_->write(frame_.view(), std::move(attached)) : stream_->write(frame_.view());
  frame_.clear();
}

void Outbox::send_handle(const Value& value, const Handle& handle, std::shared_ptr<Receipt> receipt) {
  if (socket_option(stream_->fd(), SOL_SOCKET, SO_DOMAIN) != AF_UNIX && handle) {
    throw Error(std::errc::operation_not_supported, "send", "a handle",
                "only a channel over a Unix socket can carry one");
  }
  frame_.clear();
  write_frame(mode_, wrap_in_envelope(value, handle), frame_);
  Fd fd = handle ? handle.take_fd() : Fd();
  // Node leaves the mode as it finds it, and a blocking socket would stall its loop.
  if (fd) fcntl(fd.get(), F_SETFL, fcntl(fd.get(), F_GETFL) | O_NONBLOCK);
  hold({.frame = std::string(frame_.view()), .needs_answer = true, .fd = std::move(fd), .receipt = std::move(receipt)});
  if (held_.size() == 1) transmit_held();
}

void Outbox::switch_to(Stream& stream) {
  stream_ = &stream;
  if (mode_ != Framing::json) return;
  mode_ = Framing::json_as_advanced;
  for (auto& held : held_) {
    frame_.clear();
    write_frame(mode_, from_json(held.frame), frame_);
    held_bytes_ += frame_.size() - held.frame.size();
    held.frame = frame_.view();
  }
}

void Outbox::hold(Held held) {
  if (queued() >= Stream::queue_limit) {
    throw Error(std::errc::no_buffer_space, "send", "a message", "512 MiB are queued already; wait for drained()");
  }
  held_bytes_ += held.frame.size();
  held_.push_back(std::move(held));
}

void Outbox::transmit_held() {
  try {
    while (!held_.empty()) {
      auto& first = held_.front();
      ++first.attempts;
      // A `send` keeps its descriptor, in case the peer asks again.
      stream_->write(first.frame, first.receipt || !first.fd ? std::move(first.fd) : Fd::copy_of(first.fd.get()));
      if (first.needs_answer) return;
      finish_first(true);
    }
  } catch (const Error&) {
    abandon();
    throw;
  }
  all_answered.notify_all();
}

void Outbox::on_answer(bool taken) {
  if (held_.empty())
    throw Error(std::errc::protocol_error, "read", "a channel", "the peer answered a handle that was never sent");
  if (taken || held_.front().receipt) {
    finish_first(taken);
  } else if (held_.front().attempts == most_handle_attempts) {
    throw Error(std::errc::too_many_files_open, "send", "a handle",
                "the peer could not take it; it may be out of descriptors");
  }
  transmit_held();
}

void Outbox::finish_first(bool taken) noexcept {
  const auto& first = held_.front();
  if (first.receipt) {
    first.receipt->taken = taken;
    first.receipt->known.notify_all();
  }
  held_bytes_ -= first.frame.size();
  held_.pop_front();
}

void Outbox::abandon() noexcept {
  while (!held_.empty()) finish_first(false);
  all_answered.notify_all();
}

}  // namespace brood::detail
