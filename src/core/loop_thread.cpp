#include <brood/core/loop.hpp>
#include <brood/core/loop_thread.hpp>

#include "core/mailbox.hpp"

namespace brood {

LoopRef LoopRef::current() {
  LoopRef loop;
  loop.mailbox_ = detail::Mailbox::current();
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
        detail::Mailbox::current()->hold();
        running = true;
        started.set_value(detail::Mailbox::current());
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
  post([] { detail::Mailbox::current()->release(); });
  thread_.join();
}

}  // namespace brood
