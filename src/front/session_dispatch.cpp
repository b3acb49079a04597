// How a session finds a worker for a request, and another if that one does not read it.

#include <brood/base/error.hpp>

#include "front/dispatch_thread.hpp"
#include "front/session.hpp"

namespace brood::detail::front {
namespace {

/// A worker that keeps answering others is busy and not blocked, so a request waits this much longer for its turn.
constexpr Duration patience_with_a_busy_worker = std::chrono::milliseconds(50);

}  // namespace

void Session::begin_exchange() {
  attempt_ = {.ticket = {.arrived = Clock::now(), .draw = thread_->draw()}};
  if (const auto& sticky = frontend().sticky)
    attempt_.ticket.sticky_client = sticky->identify(relay_->request(), host_);
  dispatch(true);
}

void Session::dispatch(bool is_new) {
  claim_ = {};
  phase_ = Phase::paused;
  relay_->rewind();
  std::array<Backend*, most_upstreams> connected{};
  const auto known = upstreams_.size();
  for (std::size_t index = 0; index < known; ++index) connected[index] = upstreams_[index]->backend.get();
  const auto& roster = view_->roster();
  if (auto claim = view_->frontend->try_claim(roster, attempt_.ticket, std::span(connected).first(known))) {
    forward(std::move(claim));
  } else if (has_left_) {
    finish();
  } else if (!roster.idle_grace || roster.split.has_admitted()) {
    enqueue(is_new);
  } else if (current_ && current_->is_reusable(Clock::now())) {
    // The workers are draining, and each still serves the connections that it has.
    forward(Claim(current_->backend));
  } else {
    answer_with(503, "the server is stopping");
  }
}

void Session::enqueue(bool is_new) {
  auto grant = [thread = thread_, weak = weak_from_this(), arrived = attempt_.ticket.arrived](Claim granted) {
    thread->post([weak, arrived, claim = std::move(granted)]() mutable {
      const auto self = weak.lock();
      if (self && self->phase_ == Phase::queued && self->attempt_.ticket.arrived == arrived)
        self->forward(std::move(claim));
    });
  };
  if (view_->frontend->enqueue(attempt_.ticket, this, is_new, std::move(grant))) {
    phase_ = Phase::queued;
  } else {
    answer_with(503, "too many requests are waiting");
  }
}

void Session::forward(Claim claim) {
  const auto now = Clock::now();
  phase_ = Phase::paused;
  if (!connect_to(claim.backend(), now)) return;
  phase_ = Phase::forwarding;
  claim_ = std::move(claim);
  current_->used_at = attempt_.sent_at = now;
  send_to_worker();
  if (current_->backend->has_channel()) {
    thread_->watch_unread(*current_);
  } else {
    claim_.confirm();
  }
  changed_.notify_all();
}

/// Makes `current_` a connection to that worker, or else sees to the request.
bool Session::connect_to(const std::shared_ptr<Backend>& backend, Clock::time_point now) {
  const auto is_ready = [&](const auto& upstream) {
    return upstream->backend == backend && upstream->is_reusable(now);
  };
  if (const auto found = std::ranges::find_if(upstreams_, is_ready); found != upstreams_.end()) {
    current_ = *found;
    return true;
  }
  if (upstreams_.size() == most_upstreams) drop(**std::ranges::min_element(upstreams_, {}, &Upstream::used_at));
  try {
    current_ = upstreams_.emplace_back(thread_->open_upstream(*this, backend, addresses_));
    thread_->run(read_upstream(shared_from_this(), current_));
    return true;
  } catch (const Error& error) {
    if (error.code() != std::errc::connection_refused) {
      thread_->free_descriptors();
    } else {
      backend->stall();
      if (phase_ == Phase::paused) after_refusal();
    }
    return false;
  }
}

void Session::check_unread(Clock::time_point now) {
  auto& backend = *current_->backend;
  if (current_->unread() < std::max<std::size_t>(relay_->taken(), 1) || !relay_->can_rewind()) {
    claim_.confirm();
    return;
  }
  const bool is_blocked = now - backend.progress_at() >= DispatchThread::time_to_read ||
                          now - attempt_.sent_at >= patience_with_a_busy_worker;
  const auto& roster = view_->roster();
  const bool is_last_worker = roster.idle_grace && !roster.split.has_admitted();
  if (is_blocked && !is_last_worker && take_back()) {
    backend.stall();
    dispatch();
  } else {
    current_->used_at = now;
    thread_->watch_unread(*current_);
  }
}

bool Session::take_back() {
  if (!relay_->can_rewind() || !current_->take_back(relay_->taken())) return false;
  current_->unlink();
  thread_->count(&RequestCounts::taken_back);
  return true;
}

// A worker that is at its `maxConnections` refuses at once, and must not be asked in a loop.
void Session::after_refusal() {
  constexpr int quick_tries = 3;
  claim_ = {};
  phase_ = Phase::paused;
  if (++attempt_.refusals <= quick_tries) dispatch();
}

void Session::after_death() {
  if (current_) drop(*current_);
  if (!relay_->is_safe_to_repeat() || !relay_->can_rewind() || std::exchange(attempt_.was_retried, true)) {
    answer_with(502, "the worker died before it had answered");
    return;
  }
  thread_->count(&RequestCounts::retried);
  // It may have been the new release that died of it.
  attempt_.ticket.draw = 0.999;
  dispatch();
}

}  // namespace brood::detail::front
