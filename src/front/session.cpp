// A session's dealings with its client.

#include "front/session.hpp"

#include <fmt/core.h>

#include <charconv>

#include <brood/base/error.hpp>

#include "front/dispatch_thread.hpp"
#include "http/wire/response_writer.hpp"
#include "io/polled_device.hpp"
#include "io/scratch.hpp"

namespace brood::detail::front {
namespace {

/// What is read from a client at once, and about the most that is held for it.
constexpr std::size_t client_read_size = Relay::longest_replay;
/// A client that ends its output this soon after its request is taken to have only half closed, as `nc` does.
constexpr Duration half_close_window = std::chrono::milliseconds(20);

/// From `Keep-Alive: timeout=5`, and never zero.
Duration keep_alive_time_of(const MessageHead& response) {
  constexpr std::string_view name = "timeout=";
  const auto hint = response.find("Keep-Alive").value_or("");
  int seconds = 0;
  if (const auto at = hint.find(name); at != std::string_view::npos)
    std::from_chars(hint.begin() + at + name.size(), hint.end(), seconds);
  return std::chrono::seconds(std::max(seconds, 0)) + std::chrono::seconds(1);
}

}  // namespace

Session::Session(DispatchThread& thread, std::shared_ptr<Frontend::View> view, Fd client,
                 std::optional<Duration> keep_alive)
    : thread_(&thread), view_(std::move(view)), client_(socket_stream(std::move(client))), keep_alive_(keep_alive) {
  const auto remote = client_.remote_address();
  host_ = remote.host;
  if (frontend().is_proxy) {
    constexpr std::string_view mapped = "::ffff:";
    if (host_.starts_with(mapped) && host_.find('.') != std::string::npos) host_.erase(0, mapped.size());
  } else if (!host_.empty()) {
    const auto local = client_.local_address();
    addresses_ = fmt::format(" {} {} {} {}", remote.host, remote.port, local.host, local.port);
  }
}

Session::~Session() {
  if (phase_ == Phase::queued) view_->frontend->dequeue(attempt_.ticket, this);
  client_.destroy();
}

Task<> Session::serve(std::shared_ptr<Session> self) {
  try {
    while (self->phase_ != Phase::closed) {
      const bool is_full = self->phase_ > Phase::reading_head && self->relay_ &&
                           (self->relay_->backlog() >= client_read_size ||
                            (self->current_ && self->current_->stream.queued() > Stream::high_water_mark));
      if (self->has_input_ended_ || is_full) {
        co_await self->changed_;
        continue;
      }
      co_await self->client_.readable();
      if (self->phase_ != Phase::closed) self->receive();
    }
  } catch (const Error&) {
    self->close();
  }
}

void Session::receive() {
  const auto buffer = scratch().first(client_read_size);
  const auto size = client_.try_read(buffer);
  if (size == 0U) on_client_end();
  if (size.value_or(0) == 0 || phase_ == Phase::closing) return;
  if (has_output_ended_) since_ = Clock::now();
  if (!relay_) {
    relay_ = thread_->lend_relay();
    relay_->start(frontend().is_proxy ? std::optional<std::string_view>(host_) : std::nullopt);
  }
  try {
    relay_->receive({buffer.data(), *size});
    advance();
  } catch (const Rejection& rejection) {
    answer_with(rejection.status, rejection.reason);
  }
}

void Session::advance() {
  if (phase_ == Phase::forwarding) {
    send_to_worker();
    if (relay_->is_finished()) end_exchange();
  } else if (phase_ <= Phase::reading_head && relay_->has_request()) {
    begin_exchange();
  } else if (phase_ <= Phase::reading_head && relay_->is_empty()) {
    phase_ = Phase::idle;
    thread_->recycle(std::move(relay_));
  } else if (phase_ == Phase::idle) {
    phase_ = Phase::reading_head;
    since_ = Clock::now();
  }
}

void Session::on_client_end() {
  has_input_ended_ = true;
  if (phase_ == Phase::closing) {
    if (!closing_.pending()) close();
    return;
  }
  has_left_ = Clock::now() - attempt_.ticket.arrived > half_close_window;
  if (phase_ == Phase::forwarding) {
    send_to_worker();
    if (has_output_ended_) finish();
  } else if (phase_ <= Phase::reading_head || has_left_) {
    finish();
  }
}

bool Session::send_to_client(std::string_view bytes) {
  try {
    if (!bytes.empty()) client_.write(bytes);
    return true;
  } catch (const Error&) {
    close();
    return false;
  }
}

Task<> Session::client_drained() {
  try {
    co_await client_.drained();
  } catch (const Error&) {
    close();
  }
}

void Session::answer_with(int status, std::string_view reason) {
  if (phase_ <= Phase::reading_head) attempt_ = {.ticket = {.arrived = Clock::now()}};
  count(status);
  if (!relay_->is_answered()) {
    ByteBuffer out;
    ResponseWriter writer(out);
    writer.start(relay_->request());
    writer.set_status(status);
    writer.add_header("Content-Type", "text/plain", false);
    if (status == 503) writer.add_header("Retry-After", "1", false);
    writer.close_afterwards();
    if (writer.before_piece(reason.size() + 1, true)) out.append(std::string(reason) + "\n");
    send_to_client(out.view());
  }
  finish();
}

void Session::count(int status) {
  if (std::exchange(attempt_.is_counted, true)) return;
  const auto now = Clock::now();
  const auto arrived = attempt_.ticket.arrived;
  thread_->count(status, now - arrived, (claim_ ? attempt_.sent_at : now) - arrived);
  claim_.settle(status, now - attempt_.sent_at);
}

void Session::end_exchange() {
  count(relay_->response()->status);
  if (!relay_->keeps_alive()) {
    finish();
    return;
  }
  claim_ = {};
  phase_ = Phase::idle;
  current_->has_served = true;
  if (keep_alive_.value_or(Duration()) == Duration()) keep_alive_ = keep_alive_time_of(*relay_->response());
  current_->used_at = since_ = Clock::now();
  changed_.notify_all();
  try {
    relay_->next_request();
    advance();
  } catch (const Rejection& rejection) {
    answer_with(rejection.status, rejection.reason);
  }
  if (phase_ <= Phase::reading_head && has_input_ended_) finish();
  if (phase_ != Phase::idle || !thread_->wants_to_shed() || is_sending_clients_away() || client_.queued() > 0) return;
  thread_->shed(std::move(client_).release(), view_->frontend, *keep_alive_);
  close();
}

void Session::release_all() {
  if (phase_ == Phase::queued) view_->frontend->dequeue(attempt_.ticket, this);
  if (phase_ > Phase::reading_head && phase_ < Phase::closing) {
    // That the client has gone says nothing of the worker.
    if (!relay_->is_answered()) claim_ = {};
    count(relay_->response() != nullptr ? relay_->response()->status : 0);
  }
  claim_ = {};
  while (!upstreams_.empty()) drop(*upstreams_.back());
  if (relay_) thread_->recycle(std::move(relay_));
  changed_.notify_all();
}

void Session::finish() {
  if (phase_ >= Phase::closing) return;
  const bool may_send_more = relay_ && !relay_->was_last_request();
  release_all();
  phase_ = Phase::closing;
  closing_ = close_when_sent(may_send_more);
}

Task<> Session::close_when_sent(bool may_send_more) {
  if (client_.queued() > 0) co_await client_drained();
  if (phase_ == Phase::closed || has_input_ended_ || !may_send_more) co_return close();
  // Closing with bytes unread resets the connection, and the client may then lose the response.
  client_.end();
  since_ = Clock::now();
}

void Session::close() {
  release_all();
  phase_ = Phase::closed;
  client_.destroy();
}

}  // namespace brood::detail::front
