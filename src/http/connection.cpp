#include "http/connection.hpp"

#include <sys/socket.h>

#include "base/scope_exit.hpp"
#include "base/seconds.hpp"
#include "core/fd_watcher.hpp"
#include "http/http_server.hpp"
#include "io/scratch.hpp"
#include "io/socket.hpp"

namespace brood::detail {
namespace {

std::optional<http::StatusError> status_error_in(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const http::StatusError& meant) {
    return meant;
  } catch (...) {
    return std::nullopt;
  }
}

}  // namespace

HttpConnection::HttpConnection(HttpServer& server, Stream stream) : server_(&server), stream_(std::move(stream)) {}

HttpConnection::~HttpConnection() {
  reading_ahead_.cancel();
  stream_.destroy();
  if (exchange_) server_->recycle(std::move(exchange_));
}

Task<> HttpConnection::serve() {
  await(Awaiting::first_request);
  try {
    co_await serve_requests();
  } catch (const Rejection& rejection) {
    exchange_->writer.start(MessageHead());
    exchange_->rejection = rejection;
    answer_with(rejection.status, rejection.reason);
  } catch (const Error&) {
    co_return;  // The client has gone, which is no fault of the server's.
  }
  if (stream_) co_await close_gracefully();
}

Task<> HttpConnection::serve_requests() {
  for (bool open = true; open && !broken_;) {
    if (exchange_ && parse_head()) {
      open = co_await answer_request();
    } else {
      open = co_await wait_for_head();
    }
  }
}

/// Reads more of a request. False if no more will come.
Task<bool> HttpConnection::wait_for_head() {
  const bool has_begun = exchange_ && (exchange_->parser.has_begun() || !exchange_->unread().empty());
  if (timed_out_ && has_begun) throw Rejection{408, "the request took too long to arrive"};
  if (input_ended_) co_return false;
  flush();
  if (stream_.queued() > 0) co_await drain();
  if (exchange_ && !has_begun) server_->recycle(std::move(exchange_));
  if (awaiting_ == Awaiting::nothing) await(Awaiting::next_request);
  if (has_begun && awaiting_ != Awaiting::rest_of_head) await(Awaiting::rest_of_head);
  co_await stream_.readable();
  receive();
  co_return true;
}

/// Says whether the connection stays open.
Task<bool> HttpConnection::answer_request() {
  auto& exchange = *exchange_;
  awaiting_ = Awaiting::nothing;
  exchange.writer.start(exchange.parser.head());
  note_request();
  const auto began = server_->ledger.times_requests ? std::optional(Clock::now()) : std::nullopt;
  std::exception_ptr error;
  try {
    if (auto handling = server_->handler(exchange.request, exchange.response))
      co_await wait_for_handler(std::move(handling));
    if (!exchange.writer.has_ended()) write_body({}, true);
  } catch (...) {
    error = std::current_exception();
  }
  const bool goes_on = !error || recover_from(error);
  ++server_->ledger.answered;
  if (began) server_->ledger.latency.add(in_seconds(Clock::now() - *began));
  if (exchange.writer.status() >= 500 || (!goes_on && !client_has_left())) ++server_->ledger.failed;
  if (!goes_on) co_return false;
  if (exchange.writer.keeps_alive() && !exchange.parser.is_done()) co_await skip_body();
  if (!exchange.writer.keeps_alive() || exchange.rejection) co_return false;
  exchange.next_request();
  // A client that pipelines without reading must not fill our memory.
  if (stream_.queued() > Stream::high_water_mark) co_await drain();
  co_return true;
}

void HttpConnection::note_request() noexcept {
  auto& ledger = server_->ledger;
  ++ledger.started;
  // The first request cannot show whether the client pipelines, and one that does would lose what is behind a close.
  pipelines_ |= exchange_->parser.is_done() && !exchange_->unread().empty();
  if (!std::exchange(was_used_, true)) return;
  if (std::exchange(counted_in_round_, ledger.round) != ledger.round) ++ledger.clients;
  if (!pipelines_ && ledger.wants_to_close()) exchange_->writer.close_afterwards();
}

ClientLedger::Use HttpConnection::use() const noexcept {
  const bool is_idle = awaiting_ != Awaiting::nothing && awaiting_ != Awaiting::body && stream_.queued() == 0;
  if (is_idle) return ClientLedger::Use::idle;
  return exchange_ && exchange_->writer.is_event_stream() ? ClientLedger::Use::stream : ClientLedger::Use::request;
}

bool HttpConnection::parse_head() {
  if (exchange_->unread().empty()) return false;
  exchange_->use(exchange_->parser.read_head(exchange_->unread()));
  return exchange_->parser.has_head();
}

Task<> HttpConnection::wait_for_handler(Task<> handling) {
  if (!handling.pending()) co_return co_await handling;
  handler_waits_ = true;
  const ScopeExit resume_own_reading([this] {
    handler_waits_ = false;
    reading_ahead_.cancel();
  });
  flush();
  end_if_last();
  if (stream_ && !reading_ahead_.pending()) reading_ahead_ = read_ahead();
  co_await handling;
}

/// Says whether the connection can go on.
bool HttpConnection::recover_from(const std::exception_ptr& error) {
  auto& exchange = *exchange_;
  // A bad body or a client that left is the client's doing, and not worth a report.
  const auto meant = exchange.writer.has_head() ? std::nullopt : status_error_in(error);
  const bool is_refusal = meant && meant->status() < 500;
  if (!exchange.rejection && !exchange.cut_short && !broken_ && !is_refusal) server_->report(error, exchange.request);
  // Once the head has gone, only a missing end can tell the client that something went wrong.
  if (exchange.writer.has_head()) return exchange.writer.has_ended();
  exchange.writer.start_over();
  const auto [status, reason] = exchange.rejection.value_or(Rejection{500, "Internal Server Error"});
  meant && !exchange.rejection ? answer_with(meant->status(), meant->cause()) : answer_with(status, reason);
  return true;
}

void HttpConnection::answer_with(int status, std::string_view reason) {
  exchange_->writer.set_status(status);
  exchange_->writer.add_header("Content-Type", "text/plain", false);
  write_body(std::string(reason) + "\n", true);
}

Task<> HttpConnection::skip_body() {
  const ScopeExit resume_own_reading([this] { reading_ahead_.cancel(); });
  try {
    for (std::string ignored; !exchange_->parser.is_done(); ignored.clear()) co_await read_body(ignored);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has left a rejection, which closes the connection.
  }
}

Task<> HttpConnection::close_gracefully() {
  flush();
  const bool more_may_come = exchange_ && (exchange_->rejection || !exchange_->parser.is_done() ||
                                           !exchange_->unread().empty() || exchange_->parser.head().keep_alive);
  try {
    if (stream_.queued() > 0) co_await drain();
    if (input_ended_ || !more_may_come) co_return;
    // Closing with bytes unread resets the connection, and the client may then lose the response.
    stream_.end();
    await(Awaiting::hang_up);
    while (!input_ended_) {
      co_await stream_.readable();
      if (stream_.try_read(scratch()) == 0U) break;
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it was about to close anyway.
  }
}

void HttpConnection::await(Awaiting what) noexcept {
  awaiting_ = what;
  awaiting_since_ = HttpServer::now();
}

Duration HttpConnection::limit_for(Awaiting what) const noexcept {
  const auto& options = server_->options;
  switch (what) {
    case Awaiting::first_request:
    case Awaiting::rest_of_head: return options.headers_timeout;
    case Awaiting::next_request: return options.keep_alive_timeout;
    case Awaiting::body: return options.stall_timeout;
    case Awaiting::hang_up: return server_->closing_since ? options.close_grace : std::chrono::seconds(2);
    default: return Duration::max();
  }
}

void HttpConnection::check_deadlines(Duration now) {
  if (server_->closing_since && stream_) server_->ledger.note_use(stream_.fd(), use());
  // The kernel asks for more only when a megabyte or so has gone, which a slow client takes minutes over.
  const auto queued = stream_.queued() > 0 ? stream_.queued() + bytes_in_kernel(stream_.fd()) : 0;
  if (queued == 0 || sent_ - queued != taken_at_last_check_) output_moved_at_ = now;
  taken_at_last_check_ = sent_ - queued;
  if (now - output_moved_at_ > server_->options.stall_timeout) {
    break_off();
    return;
  }
  const bool is_idle = awaiting_ == Awaiting::first_request || awaiting_ == Awaiting::next_request;
  const bool grace_is_over = is_idle && server_->closing_since &&
                             now - std::max(*server_->closing_since, awaiting_since_) > server_->idle_grace();
  if (!grace_is_over && now - awaiting_since_ <= limit_for(awaiting_)) return;
  // The loop may have been busy while the client did its part.
  if (awaiting_ != Awaiting::hang_up && is_readable(stream_.fd())) return;
  timed_out_ = true;
  awaiting_ = Awaiting::nothing;
  shutdown(stream_.fd(), SHUT_RD);  // Wakes whoever waits to read.
  end_input();
}

}  // namespace brood::detail
