// A session's time limits. Most are the app's own, which its worker keeps; these are for when no worker can.

#include "front/dispatch_thread.hpp"
#include "front/session.hpp"
#include "io/socket.hpp"

namespace brood::detail::front {
namespace {

using namespace std::chrono_literals;

/// Then a worker gets a client that has not finished its head, or sent any, and the app's own limits apply.
constexpr Duration longest_hold = 1s;
constexpr Duration longest_hold_for_sticky_header = 10s;
/// For a program's clients, whose heads must be whole before they are passed on.
constexpr Duration longest_wait_for_head = 60s;
/// Longer than the minute that proxies keep connections, so that they close first. An app may promise more.
constexpr Duration longest_idle = 75s;
constexpr Duration longest_unused_upstream = 3s;
constexpr Duration longest_doubt = 500ms;
/// For a client to take anything of a response that its worker is done with.
constexpr Duration longest_stall = 60s;
constexpr Duration longest_linger = 2s;

}  // namespace

void Session::review(Clock::time_point now) {
  review_upstreams(now);
  switch (phase_) {
    case Phase::idle: review_idle(now); break;
    case Phase::reading_head: review_head(now); break;
    case Phase::queued:
    case Phase::paused: review_wait(now); break;
    case Phase::forwarding:
      if (has_input_ended_ && now - attempt_.sent_at > longest_doubt) current_->end();
      if (has_output_ended_ && now - since_ > longest_stall) finish();
      break;
    case Phase::in_doubt: review_doubt(now); break;
    case Phase::closing:
      if (!closing_.pending() && now - since_ > view_->roster().idle_grace.value_or(longest_linger)) close();
      break;
    case Phase::closed: return;
  }
  review_output(now);
}

void Session::review_upstreams(Clock::time_point now) {
  const auto is_needless = [&](const auto& upstream) {
    if (upstream == current_ && (phase_ == Phase::forwarding || phase_ == Phase::in_doubt)) return false;
    const auto& backend = *upstream->backend;
    if (backend.is_gone || (!backend.has_channel() && !upstream->is_reusable(now))) return true;
    if (upstream == current_) return !backend.is_admitted && !is_sending_clients_away();
    return !backend.is_admitted || now - upstream->used_at > longest_unused_upstream;
  };
  for (auto index = upstreams_.size(); index-- > 0;) {
    if (is_needless(upstreams_[index])) drop(*upstreams_[index]);
  }
  if (const auto used = current_; used && is_using(*used) && used->backend->is_gone) on_far_end_closed(*used);
}

void Session::review_idle(Clock::time_point now) {
  if (current_ && current_->backend->has_channel()) return;
  const auto& roster = view_->roster();
  if (now - since_ > roster.idle_grace.value_or(std::max(longest_idle, keep_alive_.value_or(0s)))) {
    finish();
  } else if (!keep_alive_ && !frontend().is_proxy && now - since_ > longest_hold) {
    const auto claim = view_->frontend->try_claim(roster, {.arrived = now, .draw = thread_->draw()}, {});
    if (claim && connect_to(claim.backend(), now)) keep_alive_ = 0s;
  }
}

void Session::review_head(Clock::time_point now) {
  const auto grace = view_->roster().idle_grace;
  if (frontend().is_proxy) {
    if (now - since_ > longest_wait_for_head) answer_with(408, "the request took too long to arrive");
    return;
  }
  const bool needs_header = frontend().sticky.value_or(Sticky()) != Sticky();
  if (now - since_ > grace.value_or(needs_header ? longest_hold_for_sticky_header : longest_hold)) begin_exchange();
}

void Session::review_wait(Clock::time_point now) {
  const auto& roster = view_->roster();
  const bool is_late = now - attempt_.ticket.arrived > Frontend::longest_wait;
  const bool is_stranded = roster.idle_grace && !roster.split.has_admitted();
  if (phase_ == Phase::queued && !((is_late || is_stranded) && view_->frontend->dequeue(attempt_.ticket, this))) return;
  phase_ = Phase::paused;
  is_late ? answer_with(503, "no worker was free in time") : dispatch();
}

// A program may end its output first, and only then close with the request unread.
void Session::review_doubt(Clock::time_point now) {
  if (claim_.backend()->is_gone) {
    after_death();
  } else if (current_ && recover_request(*current_)) {
    drop(*current_);
    after_refusal();
  } else if (now - since_ > longest_doubt) {
    answer_with(502, "the worker hung up without an answer");
  }
}

// While the worker still holds its end, a slow reader is the app's business.
void Session::review_output(Clock::time_point now) {
  const auto left = client_.queued() > 0 ? client_.queued() + bytes_in_kernel(client_.fd()) : 0;
  if (std::exchange(output_left_, left) != left || left == 0) output_moved_at_ = now;
  if (now - output_moved_at_ > longest_stall && (!current_ || current_->has_hung_up())) close();
}

bool Session::needs_a_worker(Clock::time_point now) const noexcept {
  if (phase_ == Phase::idle) return !current_ || !current_->backend->has_channel() || !current_->is_reusable(now);
  return phase_ == Phase::forwarding ? claim_.is_unread() : phase_ < Phase::closing;
}

}  // namespace brood::detail::front
