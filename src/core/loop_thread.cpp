#include <brood/core/loop.hpp>
#include <brood/core/loop_thread.hpp>

#include "core/loop.hpp"

namespace brood {

LoopRef LoopRef::current() {
  LoopRef loop;
  loop.mailbox_ = detail::Loop::current().mailbox();
  return loop;
}

bool LoopRef::post(Callback<> callback) const { return mailbox_->post(std::move(callback)); }

LoopThread::LoopThread() {
  std::promise<std::shared_ptr<detail::Mailbox>> started;
  auto mailbox = started.get_future();
  thread_ = std::thread([started = std::move(started)]() mutable {
    bool running = false;
    try {
      run([&] {
        detail::Loop::current().mailbox()->hold();
        running = true;
        started.set_value(detail::Loop::current().mailbox());
      });
    } catch (...) {
      if (running) throw;
      started.set_exception(std::current_exception());
    }
  });
  try {
    mailbox_ = mailbox.get();
  } catch (...) {
    thread_.join();
    throw;
  }
}

LoopThread::~LoopThread() {
  post([] { detail::Loop::current().mailbox()->release(); });
  thread_.join();
}

}  // namespace brood
