#include "web/websocket_connection.hpp"

#include "base/scope_exit.hpp"
#include "io/scratch.hpp"
#include "io/socket.hpp"

namespace brood::detail {
namespace {

constexpr int connection_lost = 1006;
constexpr Duration longest_close = std::chrono::seconds(5);
constexpr std::size_t most_unread_messages = std::size_t{1} << 20;
/// Past this, gathering more saves no system call worth having.
constexpr std::size_t largest_gathered_output = std::size_t{64} << 10;

}  // namespace

WebSocketConnection::WebSocketConnection(http::Upgraded upgraded, bool is_client, const WebSocketOptions& options,
                                         std::string agreed_protocol)
    : protocol(std::move(agreed_protocol)),
      link_(std::move(upgraded)),
      codec_(is_client, options.max_message_size),
      max_backlog_(options.max_backlog) {
  if (options.ping_interval <= Duration::zero()) return;
  pulse_ = set_interval([this] { check_pulse(); }, options.ping_interval);
  pulse_.unref();
}

Task<> WebSocketConnection::run(std::shared_ptr<WebSocketConnection> self) {
  const ScopeExit finish([&] {
    self->drop("the connection was lost");
    self->pulse_.cancel();
    self->close_timer_.cancel();
    self->has_closed_ = true;
  });
  try {
    co_await self->read_frames();
    co_await self->linger();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its status says that it was lost.
  }
}

Task<> WebSocketConnection::read_frames() {
  codec_.feed(std::exchange(link_.head, {}));
  while (true) {
    if (is_abandoned_) codec_.messages.clear();
    flush();
    changed_.notify_all();
    if (!codec_.wants_input()) break;
    while (codec_.unread_size > most_unread_messages && !is_abandoned_ && link_.socket.fd() >= 0) co_await was_read_;
    co_await link_.socket.readable();
    const auto count = link_.socket.try_read(scratch());
    if (count == 0U) break;
    if (!count) continue;
    silent_checks_ = 0;
    codec_.feed({scratch().data(), *count});
  }
}

// Closing with bytes unread would reset the connection, and the peer could lose the close frame.
Task<> WebSocketConnection::linger() {
  if (is_open()) co_return;
  start_close_timer();
  link_.socket.end();
  for (std::size_t count = 1; count > 0;) count = co_await link_.socket.read_into(scratch());
  co_await link_.socket.drained();
}

Task<std::optional<WebSocketMessage>> WebSocketConnection::receive(std::shared_ptr<WebSocketConnection> self) {
  auto& codec = self->codec_;
  while (codec.messages.empty() && !self->has_closed_) co_await self->changed_;
  if (codec.messages.empty()) co_return std::nullopt;
  auto message = std::move(codec.messages.front());
  codec.messages.pop_front();
  codec.unread_size -= message.data.size() + WebSocketCodec::message_overhead;
  self->was_read_.notify_all();
  co_return message;
}

bool WebSocketConnection::send(std::string_view data, bool is_binary) {
  if (!is_open()) return false;
  codec_.send(data, is_binary);
  if (codec_.output.size() > largest_gathered_output) {
    flush();
  } else if (!flushing_.pending()) {
    flushing_ = flush_soon(*this);
  }
  return is_open() && link_.socket.queued() <= Stream::high_water_mark;
}

// What is sent before the sender next waits leaves in one write.
Task<> WebSocketConnection::flush_soon(WebSocketConnection& self) {
  co_await Yield();
  self.flush();
}

void WebSocketConnection::flush() noexcept {
  if (codec_.output.size() == 0) return;
  try {
    if (link_.socket.queued() > max_backlog_) drop("the peer has left more than max_backlog unread");
    if (link_.socket.is_writable()) link_.socket.write(codec_.output.view());
    sent_ += codec_.output.size();
  } catch (const std::exception& error) {
    // The reader may still have something to find, such as the peer's close frame.
    if (link_.socket.is_writable()) drop(error.what());
  }
  codec_.output.clear();
}

Task<> WebSocketConnection::drained(std::shared_ptr<WebSocketConnection> self) {
  self->flush();
  // A sender that is never slowed must still let the reader find a close.
  const auto waiting = self->link_.socket.queued() > 0 ? self->link_.socket.drained() : immediate();
  try {
    co_await waiting;
  } catch (const Error& error) {
    self->drop(error.what());
  }
  if (!self->is_open()) throw Error(std::errc::broken_pipe, "send on", "a WebSocket", "it is closing");
}

void WebSocketConnection::close(int code, std::string_view reason) {
  if (!is_open()) return;
  codec_.close(code, reason);
  flush();
  start_close_timer();
}

void WebSocketConnection::abandon(int code) {
  is_abandoned_ = true;
  was_read_.notify_all();
  close(code, {});
}

Task<CloseStatus> WebSocketConnection::closed(std::shared_ptr<WebSocketConnection> self) {
  while (!self->has_closed_) co_await self->changed_;
  co_return *self->codec_.close_status;
}

// A peer that is still taking what was sent before the close gets longer.
void WebSocketConnection::start_close_timer() {
  if (std::exchange(is_closing_, true)) return;
  close_timer_ = set_interval([this] { has_output_moved() ? void() : drop({}); }, longest_close);
  has_output_moved();
}

bool WebSocketConnection::has_output_moved() noexcept {
  const auto waiting = link_.socket.queued() + bytes_in_kernel(link_.socket.fd());
  const bool was_behind = std::exchange(is_behind_, waiting > 0);
  // Under TLS the kernel holds more than was sent, so this can also fall.
  const auto taken = static_cast<std::int64_t>(sent_ - waiting);
  return std::exchange(taken_at_last_check_, taken) < taken && was_behind;
}

void WebSocketConnection::check_pulse() {
  if (!is_open()) return;
  // It cannot be heard while nothing is read, and a ping cannot pass what is queued before it.
  if (has_output_moved() || codec_.unread_size > most_unread_messages) silent_checks_ = 0;
  if (++silent_checks_ > 2) drop("the peer did not answer a ping");
  if (silent_checks_ != 2) return;
  codec_.ping();
  flush();
}

void WebSocketConnection::drop(std::string_view reason) noexcept {
  if (is_open()) codec_.close_status = {connection_lost, std::string(reason)};
  link_.socket.destroy();
  was_read_.notify_all();
  changed_.notify_all();
}

}  // namespace brood::detail
