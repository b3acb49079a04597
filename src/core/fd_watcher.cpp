#include "core/fd_watcher.hpp"

#include <poll.h>

#include <brood/base/error.hpp>

#include "base/scope_exit.hpp"
#include "core/loop.hpp"

namespace brood::detail {

FdWatcher::FdWatcher(int fd) : handle_(this, Loop::current().uv(), uv_poll_init, fd) {}

Task<> FdWatcher::wait(Direction& direction) {
  if (!handle_.is_open()) co_return;
  if (handle_.get()->loop != Loop::current().uv()) {
    throw Error(std::errc::operation_not_permitted, "wait on", "a stream",
                "it belongs to another loop; send its release()");
  }
  arm(armed_ | direction.event);
  ++direction.waiters;
  update_reference();
  const ScopeExit leave([&] {
    --direction.waiters;
    update_reference();
  });
  co_await direction.ready;
}

void FdWatcher::arm(int events) {
  if (events == armed_) return;
  armed_ = events;
  uv_poll_start(handle_.get(), events, [](uv_poll_t* poll, int status, int ready) {
    Loop::current().dispatch([&] { UvHandle<uv_poll_t>::owner_of<FdWatcher>(poll).on_ready(status, ready); });
  });
}

// Interest stays armed between waits and is dropped only by an event that nobody wants, so a steady reader
// makes no epoll_ctl call.
void FdWatcher::on_ready(int status, int events) {
  if (status < 0) {
    armed_ = 0;  // libuv has stopped the handle. The next read or write reports the error.
    events = UV_READABLE | UV_WRITABLE;
  }
  int wanted = armed_;
  for (Direction* direction : {&reading_, &writing_}) {
    if ((events & direction->event) == 0) continue;
    if (!direction->ready.has_waiters()) wanted &= ~direction->event;
    direction->ready.notify_all();
  }
  arm(wanted);
}

void FdWatcher::set_referenced(bool referenced) noexcept {
  referenced_ = referenced;
  update_reference();
}

void FdWatcher::update_reference() noexcept {
  handle_.set_referenced((referenced_ && reading_.waiters > 0) || writing_.waiters > 0);
}

void FdWatcher::close() noexcept {
  handle_.close();
  reading_.ready.notify_all();
  writing_.ready.notify_all();
}

bool is_readable(int fd) noexcept {
  pollfd request{.fd = fd, .events = POLLIN, .revents = 0};
  return poll(&request, 1, 0) > 0;
}

}  // namespace brood::detail
