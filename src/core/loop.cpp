#include "core/loop.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>

#include <brood/base/error.hpp>

namespace brood {
namespace detail {

Loop::Loop() {
  if (current_ != nullptr) throw Error(std::errc::device_or_resource_busy, "run", "", "this thread already has a loop");
  // libuv aborts on closing a descriptor of its own that has one of these numbers. Node fills them too.
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(standard, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
  check_uv(uv_loop_init(&uv_), "create", "a loop");
  try {
    mailbox_ = std::make_shared<Mailbox>(&uv_);
  } catch (...) {
    uv_loop_close(&uv_);
    throw;
  }
  stay_awake_.emplace(this, &uv_, uv_idle_init);
  after_io_.emplace(this, &uv_, uv_check_init);
  after_io_->set_referenced(false);
  uv_check_start(after_io_->get(), [](uv_check_t*) { current_->run_immediates(); });
  before_sleep_.emplace(this, &uv_, uv_prepare_init);
  before_sleep_->set_referenced(false);
  unseen_failures_.emplace(&uv_);
  current_ = this;
}

Loop::~Loop() {
  stopping_ = true;
  mailbox_->close();
  uv_walk(
      &uv_,
      [](uv_handle_t* handle, void*) {
        if (uv_is_closing(handle) == 0) static_cast<UvHandleBase*>(handle->data)->close();
      },
      nullptr);
  // A file operation that has begun cannot be stopped, so this may wait for one.
  while (uv_loop_close(&uv_) != 0) uv_run(&uv_, UV_RUN_ONCE);
  current_ = nullptr;
}

Loop& Loop::current() {
  if (current_ == nullptr) {
    throw Error(std::errc::operation_not_permitted, "use", "the loop",
                "this thread has none; call this inside brood::run");
  }
  return *current_;
}

void Loop::run(const Function<Task<>()>& main) {
  Task<> task;
  dispatch([&] { task = guard(main()); });
  if (!stopping_) uv_run(&uv_, UV_RUN_DEFAULT);
  if (task.pending() && !error_) {
    fail(std::make_exception_ptr(Error(std::errc::resource_deadlock_would_occur, "run", "",
                                       "the main task still waits, and nothing is left that could wake it")));
  }
  task.cancel();
  wind_down();
  if (error_) std::rethrow_exception(error_);
}

void Loop::wind_down() {
  while (true) {
    background_.cancel();
    std::exchange(ticks_, {}).clear();
    std::exchange(immediates_, {}).clear();
    if (!locals_.empty()) {
      const auto newest = std::move(locals_.back());
      locals_.pop_back();
    }
    if (!background_.empty() || !locals_.empty()) continue;
    stopping_ = false;
    dispatch([] {});
    if (!background_.empty()) continue;
    if (clean_ups_.empty()) return;
    uv_run(&uv_, UV_RUN_ONCE);
  }
}

void Loop::settle() {
  do {
    while (!ticks_.empty() && !stopping_) {
      const auto tick = std::move(ticks_.front());
      ticks_.pop_front();
      tick();
    }
    while (!ready_.alone() && !stopping_) {
      running_ = &static_cast<Coroutine&>(ready_.next());
      running_->step();
      running_ = nullptr;
      while (!doomed_.empty()) {
        Coroutine* task = doomed_.back();
        doomed_.pop_back();
        task->step();
      }
    }
  } while (!ticks_.empty() && !stopping_);
}

void Loop::fail(std::exception_ptr error) noexcept {
  if (!error_) error_ = std::move(error);
  stopping_ = true;
  uv_stop(&uv_);
}

Task<> Loop::guard(Task<> task) {
  try {
    co_await task;
  } catch (...) {
    fail(std::current_exception());
  }
}

void Loop::adopt(Task<> task) { background_.add(guard(std::move(task))); }

void Loop::clean_up(Task<> task) { clean_ups_.add(guard(std::move(task))); }

void Loop::set_immediate(Callback<> callback) {
  immediates_.push_back(std::move(callback));
  stay_awake();
}

void Loop::stay_awake() {
  uv_idle_start(stay_awake_->get(), [](uv_idle_t*) {});
}

void Loop::check_before_sleep() {
  uv_prepare_start(before_sleep_->get(), [](uv_prepare_t*) { current_->before_sleep(); });
}

void Loop::watch_memory(MemorySource& source) {
  if (spinner_.empty()) check_before_sleep();
  spinner_.add(source);
}

void Loop::before_sleep() {
  // Memory is served without a system call, but only for so long: sockets and timers want their turn.
  constexpr auto longest_turn = std::chrono::microseconds(50);
  const auto turn_end = std::chrono::steady_clock::now() + longest_turn;
  while (!stopping_) {
    if (!immediates_.empty() ? !spinner_.check() : !spinner_.wait_briefly()) break;
    dispatch([] {});
    if (!immediates_.empty() || std::chrono::steady_clock::now() >= turn_end) {
      stay_awake();
      break;
    }
  }
  uv_update_time(&uv_);
  if (spinner_.empty()) uv_prepare_stop(before_sleep_->get());
}

void Loop::run_immediates() {
  if (uv_is_active(reinterpret_cast<uv_handle_t*>(stay_awake_->get())) == 0) return;
  uv_idle_stop(stay_awake_->get());
  for (auto& immediate : std::exchange(immediates_, {})) dispatch([&] { std::exchange(immediate, {})(); });
}

void run_loop(const Function<Task<>()>& main) { Loop().run(main); }

}  // namespace detail

void next_tick(Callback<> callback) { detail::Loop::current().next_tick(std::move(callback)); }

void set_immediate(Callback<> callback) { detail::Loop::current().set_immediate(std::move(callback)); }

}  // namespace brood
