// How an `HttpConnection` moves bytes, for itself and for its handler.

#include "base/scope_exit.hpp"
#include "http/connection.hpp"
#include "http/http_server.hpp"

namespace brood::detail {
namespace {

constexpr std::size_t head_read_size = std::size_t{16} << 10;
constexpr std::size_t body_read_size = std::size_t{128} << 10;
/// Past this, copying costs more than a system call saves.
constexpr std::size_t largest_gathered = std::size_t{32} << 10;

}  // namespace

void HttpConnection::receive() {
  if (!exchange_) exchange_ = server_->lend_exchange(*this);
  if (input_ended_) return;
  const bool in_body = exchange_->parser.has_head() && !exchange_->parser.is_done();
  try {
    const auto count = stream_.try_read(exchange_->room(in_body ? body_read_size : head_read_size));
    exchange_->commit(count.value_or(0));
    if (count == 0U) end_input();
  } catch (const Error&) {
    break_off();
  }
}

Task<> HttpConnection::read_ahead() {
  while (!input_ended_) {
    while (exchange_->unread().size() >= body_read_size + server_->options.max_header_size) co_await input_changed_;
    co_await stream_.readable();
    receive();
    input_changed_.notify_all();
  }
}

Task<> HttpConnection::read_body(std::string& body) {
  auto& exchange = *exchange_;
  const auto size_before = body.size();
  const ScopeExit no_longer_waiting([this] { awaiting_ = Awaiting::nothing; });
  while (!exchange.parser.is_done() && !exchange.rejection) {
    try {
      exchange.use(exchange.parser.read_body(exchange.unread(), body));
    } catch (const Rejection& rejection) {
      exchange.rejection = rejection;
      break;
    }
    input_changed_.notify_all();
    if (body.size() > size_before || exchange.parser.is_done()) break;
    if (input_ended_) {
      exchange.rejection = timed_out_ ? Rejection{408, "the request's body took too long to arrive"}
                                      : Rejection{400, "the request's body was cut off"};
      break;
    }
    if (exchange.parser.head().expects_continue && !exchange.writer.has_head() &&
        !std::exchange(exchange.invited_body, true)) {
      exchange.out.append("HTTP/1.1 100 Continue\r\n\r\n");
    }
    flush();
    if (!reading_ahead_.pending()) reading_ahead_ = read_ahead();
    await(Awaiting::body);
    if (!input_ended_) co_await input_changed_;
  }
  if (!exchange.rejection) co_return;
  const int status = exchange.rejection->status;
  const auto code = status == 408 ? std::errc::timed_out : std::errc::bad_message;
  throw Error(status == 413 ? std::errc::message_size : code, "read", "a request", exchange.rejection->reason);
}

bool HttpConnection::write_body(std::string_view bytes, bool is_last) {
  auto& exchange = *exchange_;
  if (!exchange.writer.has_head()) {
    // A body that was never invited may or may not come, so nothing after it can be understood.
    const bool body_in_doubt =
        exchange.parser.head().expects_continue && !exchange.invited_body && !exchange.parser.is_done();
    // Requests that have already come behind this one are still owed an answer.
    const bool is_last_request = server_->closing_since && (exchange.unread().empty() || !exchange.parser.is_done());
    if (body_in_doubt || is_last_request || exchange.rejection) exchange.writer.close_afterwards();
  }
  if (stream_.queued() >= Stream::queue_limit) {
    throw Error(std::errc::no_buffer_space, "write", "a response", "512 MiB are queued already; wait for drained()");
  }
  if (exchange.writer.before_piece(bytes.size(), is_last)) {
    if (bytes.size() > largest_gathered) {
      flush(bytes);
    } else {
      exchange.out.append(bytes);
    }
  }
  exchange.writer.after_piece(bytes.size(), is_last);
  // Only a whole response waits for others to join it, and only while more requests are at hand.
  if (!is_last || handler_waits_ || exchange.unread().empty() || exchange.out.size() > largest_gathered) flush();
  if (handler_waits_) end_if_last();
  return !broken_ && exchange.writer.sends_body() && stream_.queued() <= Stream::high_water_mark;
}

// A client that waits for the close must not also wait for what the handler does after its response.
void HttpConnection::end_if_last() {
  if (stream_ && exchange_->writer.has_ended() && !exchange_->writer.keeps_alive()) stream_.end();
}

Task<> HttpConnection::drain_response() {
  auto& writer = exchange_->writer;
  if (!writer.has_head() || writer.has_ended() || writer.sends_body()) return drain();
  // Nothing would ever slow a handler that streams without end.
  write_body({}, true);
  exchange_->cut_short = true;
  throw Error(std::errc::broken_pipe, "write", "a response", "it has no body, so the client has all of it");
}

void HttpConnection::flush(std::string_view large) noexcept {
  if (!exchange_ || exchange_->out.size() + large.size() == 0) return;
  const auto gathered = exchange_->out.view();
  try {
    // A head that left by itself would wake the client for nothing.
    if (!broken_) large.empty() ? stream_.write(gathered) : stream_.write_both(gathered, large);
    sent_ += gathered.size() + large.size();
  } catch (const Error&) {
    break_off();
  }
  exchange_->out.clear();
}

Task<> HttpConnection::drain() {
  flush();
  try {
    if (!broken_) co_await stream_.drained();
  } catch (const Error&) {
    break_off();
  }
  if (broken_) throw Error(std::errc::broken_pipe, "write", "a response", "the client has left or stopped reading");
}

http::Upgraded HttpConnection::upgrade(std::string_view protocol, std::weak_ptr<Event<>> going_away) {
  auto& exchange = *exchange_;
  if (!exchange.parser.head().is_upgrade || !exchange.parser.is_done()) {
    throw Error(std::errc::invalid_argument, "upgrade", "a connection",
                "its request does not ask for that, or has a body that is still unread");
  }
  exchange.writer.write_upgrade(protocol);
  flush();
  reading_ahead_.cancel();
  server_->ledger.note_use(stream_.fd(), ClientLedger::Use::stream);
  if (stream_) server_->ledger.upgraded[stream_.fd()] = {std::move(going_away), server_};
  return {std::move(stream_), std::string(exchange.unread())};
}

void HttpConnection::end_input() noexcept {
  input_ended_ = true;
  input_changed_.notify_all();
  if (exchange_ && exchange_->client_left) exchange_->client_left->request_stop();
}

void HttpConnection::break_off() noexcept {
  broken_ = true;
  stream_.destroy();
  end_input();
}

}  // namespace brood::detail
