#include "front/backend.hpp"

#include <sys/socket.h>

#include "base/seconds.hpp"

namespace brood::detail::front {

// The channel's reader has a descriptor of its own, and ends at this.
Backend::~Backend() {
  if (channel_) shutdown(channel_.get(), SHUT_RDWR);
}

void Backend::stall() {
  window_ = has_channel() ? 1 : widest_window;
  if (!is_stalled_.exchange(true) && on_refused_) on_refused_();
  ping();
}

void Backend::ping() noexcept {
  if (!has_channel() || !is_stalled_ || is_pinged_ || is_pinged_.exchange(true)) return;
  if (send(channel_.get(), "0\n", 2, MSG_DONTWAIT | MSG_NOSIGNAL) < 0) is_pinged_ = false;
}

void Backend::resume() {
  is_pinged_ = false;
  is_stalled_ = false;
  note_progress(Clock::now());
  announce_if_awaited();
}

void Backend::announce_if_awaited() {
  if (is_awaited && is_free() && is_awaited.exchange(false)) on_free();
}

Backend::Tally Backend::tally() const {
  const std::scoped_lock lock(tally_mutex_);
  return tally_;
}

Claim::Claim(std::shared_ptr<Backend> backend) : backend_(std::move(backend)) {
  ++backend_->requests_;
  ++backend_->unread_;
}

Claim::~Claim() {
  if (!backend_) return;
  --(stage_ == Stage::settled ? backend_->streams_ : backend_->requests_);
  if (stage_ != Stage::unread) return;
  --backend_->unread_;
  backend_->announce_if_awaited();
}

void Claim::confirm() {
  if (!is_unread()) return;
  stage_ = Stage::read;
  --backend_->unread_;
  if (backend_->window_ < Backend::widest_window) ++backend_->window_;
  if (!backend_->has_channel()) {
    const std::scoped_lock lock(backend_->tally_mutex_);
    ++backend_->tally_.started;
  }
  backend_->announce_if_awaited();
}

void Claim::settle(int status, Duration latency) {
  confirm();
  if (!backend_ || std::exchange(stage_, Stage::settled) == Stage::settled) return;
  ++backend_->streams_;
  --backend_->requests_;
  if (backend_->has_channel()) return;
  const std::scoped_lock lock(backend_->tally_mutex_);
  auto& tally = backend_->tally_;
  ++tally.answered;
  if (status == 0 || status >= 500) ++tally.failed;
  tally.latency.add(in_seconds(latency));
}

}  // namespace brood::detail::front
