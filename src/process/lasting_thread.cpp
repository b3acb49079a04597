#include "process/lasting_thread.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/signal_block.hpp"

namespace brood::detail {
namespace {

class LastingThread {
 public:
  LastingThread() {
    const SignalBlock leave_signals_to_the_host;
    std::thread([this] { serve(); }).detach();
  }

  void run(const Function<void()>& action) {
    const std::scoped_lock one_at_a_time(turn_);
    std::unique_lock lock(mutex_);
    action_ = &action;
    changed_.notify_all();
    changed_.wait(lock, [this] { return action_ == nullptr; });
  }

 private:
  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return action_ != nullptr; });
      (*action_)();
      action_ = nullptr;
      changed_.notify_all();
    }
  }

  std::mutex turn_;
  std::mutex mutex_;
  std::condition_variable changed_;
  const Function<void()>* action_ = nullptr;
};

}  // namespace

void run_on_lasting_thread(const Function<void()>& action) {
  static auto* const thread = new LastingThread;  // Never destroyed: its thread is still waiting at exit.
  thread->run(action);
}

}  // namespace brood::detail
