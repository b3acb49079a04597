// A session's dealings with the workers that it is connected to.

#include <brood/base/error.hpp>

#include "front/dispatch_thread.hpp"
#include "front/session.hpp"
#include "io/scratch.hpp"
#include "io/socket.hpp"

namespace brood::detail::front {

Task<> Session::read_upstream(std::shared_ptr<Session> self, std::shared_ptr<Upstream> upstream) {
  co_await Yield();  // Its request is yet to be sent.
  try {
    while (upstream->is_open()) {
      if (self->client_.queued() > Stream::high_water_mark) {
        co_await self->client_drained();
        continue;
      }
      co_await upstream->stream.readable();
      if (!upstream->is_open()) break;
      const auto size = upstream->stream.try_read(scratch());
      upstream->has_ended_in_order = size == 0U && !upstream->was_reset;
      if (size == 0U) break;
      if (!size) continue;
      const std::string_view bytes(scratch().data(), *size);
      self->is_using(*upstream) ? self->on_response(bytes) : self->on_unasked_bytes(*upstream, bytes);
    }
  } catch (const Error& error) {
    upstream->note_failure(error);
  }
  if (upstream->is_open()) self->on_upstream_end(*upstream);
}

void Session::send_to_worker() {
  current_->send(relay_->take_unsent());
  // With requests behind it, this one is given a moment first. In a tunnel those can never be sent.
  if (relay_->backlog() == 0 ? has_input_ended_ : relay_->is_tunnel()) current_->end();
  if (current_->stream.queued() <= Stream::high_water_mark) return;
  thread_->run([](std::shared_ptr<Session> self, std::shared_ptr<Upstream> upstream) -> Task<> {
    try {
      co_await upstream->stream.drained();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its reader finds that out.
    }
    self->changed_.notify_all();
  }(shared_from_this(), current_));
}

void Session::on_response(std::string_view bytes) {
  const auto* earlier_head = relay_->response();
  const bool was_tunnel = relay_->is_tunnel();
  const auto output = relay_->relay(bytes, is_sending_clients_away());
  const auto* fresh_head = earlier_head == nullptr ? relay_->response() : nullptr;
  if (const auto& sticky = frontend().sticky; sticky && fresh_head != nullptr) {
    if (const auto client = sticky->introduced_by(*fresh_head))
      view_->frontend->introduce(*client, view_->roster(), *current_->backend);
  }
  current_->unlink();
  current_->backend->note_progress(Clock::now());
  claim_.confirm();
  if (!send_to_client(output)) return;
  if (relay_->is_finished()) {
    end_exchange();
  } else if (relay_->is_tunnel() && !was_tunnel) {
    count(relay_->response() != nullptr ? relay_->response()->status : 0);
    current_->let_go_of_far_end();
    close_idle_upstreams();
    send_to_worker();
    changed_.notify_all();
  } else if (fresh_head != nullptr && relay_->is_event_stream()) {
    count(fresh_head->status);
  }
}

// Such as Node's 408 to a client that has sent nothing.
void Session::on_unasked_bytes(Upstream& upstream, std::string_view bytes) {
  if (&upstream != current_.get() || phase_ != Phase::idle) {
    drop(upstream);
  } else if (send_to_client(bytes)) {
    finish();
  }
}

void Session::on_far_end_closed(Upstream& upstream) {
  if (is_using(upstream) && recover_request(upstream)) {
    drop(upstream);
    after_refusal();
  } else {
    upstream.let_go_of_far_end();  // Its reader comes to the end, after whatever the worker has sent.
  }
}

/// For an upstream that is closing: whether its request was never read, and is to be sent again.
bool Session::recover_request(Upstream& upstream) {
  const auto& backend = *upstream.backend;
  if (backend.has_channel()) {
    // An app that closes a new connection unread, as to ban an address, means to be rid of the client.
    return (upstream.has_served || upstream.was_refused || !backend.is_admitted || backend.is_gone) && take_back();
  }
  if (!relay_->can_rewind() || upstream.was_refused) return relay_->can_rewind();
  if (!upstream.has_served) return false;
  upstream.was_reset |= socket_option(upstream.stream.fd(), SOL_SOCKET, SO_ERROR) > 0;
  // The program's close has crossed the request. Unread bytes make that a reset, and later ones are never acknowledged.
  if (upstream.was_reset && relay_->is_safe_to_repeat()) return true;
  return upstream.has_ended_in_order && bytes_in_kernel(upstream.stream.fd()) >= relay_->taken();
}

void Session::on_upstream_end(Upstream& upstream) {
  auto& backend = *upstream.backend;
  if (!is_using(upstream)) {
    // A worker that has died or been retired does not speak for the app.
    const bool ends_client = &upstream == current_.get() && phase_ == Phase::idle && backend.has_channel() &&
                             !backend.is_gone && (backend.is_admitted || is_sending_clients_away());
    drop(upstream);
    if (ends_client) finish();
  } else if (recover_request(upstream)) {
    if (upstream.was_refused && !backend.has_channel()) backend.stall();
    drop(upstream);
    after_refusal();
  } else if (relay_->is_tunnel() && !has_input_ended_) {
    has_output_ended_ = true;
    since_ = Clock::now();
    client_.end();
  } else if (relay_->is_answered()) {
    if (send_to_client(relay_->held_back())) finish();
  } else {
    on_hang_up();
  }
}

void Session::on_hang_up() {
  const auto backend = current_->backend;
  current_->unlink();
  phase_ = Phase::in_doubt;
  since_ = Clock::now();
  if (backend->is_gone) {
    after_death();
  } else if (has_input_ended_) {
    finish();
  } else if (backend->has_channel()) {
    // The app meant to, and its client sees just what it would have seen.
    count(0);
    finish();
  }
}

void Session::drop(Upstream& upstream) {
  const auto place = std::ranges::find_if(upstreams_, [&](const auto& each) { return each.get() == &upstream; });
  thread_->forget(upstream);
  if (current_ == *place) current_.reset();
  thread_->run(Upstream::close(std::move(*place)));
  upstreams_.erase(place);
}

void Session::close_idle_upstreams() {
  for (const auto& upstream : std::vector(upstreams_)) {
    if (!is_using(*upstream)) drop(*upstream);
  }
}

}  // namespace brood::detail::front
