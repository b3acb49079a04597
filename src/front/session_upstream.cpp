// A session's dealings with the workers that it is connected to.

#include <brood/base/error.hpp>

#include "front/dispatch_thread.hpp"
#include "front/session.hpp"
#include "io/scratch.hpp"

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
      const auto size = upstream->stream.try_read(scratch());
      if (size == 0U) break;
      if (!size) continue;
      const std::string_view bytes(scratch().data(), *size);
      self->is_using(*upstream) ? self->on_response(bytes) : self->on_unasked_bytes(*upstream, bytes);
    }
  } catch (const Error& error) {
    upstream->was_refused |= error.code() == std::errc::connection_refused;
  }
  if (upstream->is_open()) self->on_upstream_end(*upstream);
}

void Session::send_to_worker() {
  current_->send(relay_->take_unsent());
  if (has_input_ended_ && relay_->backlog() == 0) current_->end();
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
  if (is_using(upstream) && take_back()) {
    drop(upstream);
    after_refusal();
  } else {
    upstream.let_go_of_far_end();  // Its reader comes to the end, after whatever the worker has sent.
  }
}

void Session::on_upstream_end(Upstream& upstream) {
  auto& backend = *upstream.backend;
  if (!is_using(upstream)) {
    // A worker that has died or been retired does not speak for the app.
    const bool ends_client = &upstream == current_.get() && phase_ == Phase::idle && backend.has_channel() &&
                             !backend.is_gone && (backend.is_admitted || is_sending_clients_away());
    drop(upstream);
    if (ends_client) finish();
  } else if ((upstream.was_refused && relay_->can_rewind()) || take_back()) {
    if (upstream.was_refused) backend.stall();
    drop(upstream);
    after_refusal();
  } else if (relay_->is_tunnel() && !has_input_ended_) {
    has_output_ended_ = true;
    since_ = Clock::now();
    client_.end();
  } else if (relay_->is_answered()) {
    finish();
  } else {
    on_hang_up();
  }
}

void Session::on_hang_up() {
  const auto backend = current_->backend;
  drop(*current_);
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
  thread_->forget(upstream);
  upstream.close();
  if (current_.get() == &upstream) current_.reset();
  std::erase_if(upstreams_, [gone = &upstream](const auto& each) { return each.get() == gone; });
}

void Session::close_idle_upstreams() {
  for (const auto& upstream : std::vector(upstreams_)) {
    if (!is_using(*upstream) && upstream->stream.queued() == 0) drop(*upstream);
  }
}

}  // namespace brood::detail::front
