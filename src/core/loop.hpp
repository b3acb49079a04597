#pragma once

#include <uv.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <vector>

#include <brood/core/loop.hpp>

#include "core/frame_pool.hpp"
#include "core/mailbox.hpp"
#include "core/spinner.hpp"
#include "core/unseen_failures.hpp"
#include "core/uv_handle.hpp"

namespace brood::detail {

/// A thread's libuv loop, with the queues that Node runs between libuv's callbacks.
class Loop {
 public:
  Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  /// Hides this thread's loop for a scope, so that a blocking call can run one of its own.
  class Aside {
   public:
    Aside() noexcept : hidden_(std::exchange(current_, nullptr)) {}
    Aside(const Aside&) = delete;
    Aside& operator=(const Aside&) = delete;
    ~Aside() { current_ = hidden_; }

   private:
    Loop* hidden_;
  };

  static Loop* find() noexcept { return current_; }
  static Loop& current();

  void run(const Function<Task<>()>& main);

  /// Every libuv callback goes through here, so that no exception crosses a C frame, and the tasks that the
  /// callback woke run before the next one.
  template <class F>
  void dispatch(const F& callback) noexcept {
    if (stopping_) return;
    try {
      callback();
      settle();
    } catch (...) {
      fail(std::current_exception());
    }
  }

  /// Ends the loop; `run` throws the first such error.
  void fail(std::exception_ptr error) noexcept;

  [[nodiscard]] bool is_stopping() const noexcept { return stopping_; }
  /// How other threads reach this loop.
  [[nodiscard]] const std::shared_ptr<Mailbox>& mailbox() const noexcept { return mailbox_; }

  void adopt(Task<> task);
  /// Like `adopt`, for the bounded work of ending a child or a thread. It finishes even if the loop fails.
  void clean_up(Task<> task);

  void next_tick(Callback<> callback) { ticks_.push_back(std::move(callback)); }
  void set_immediate(Callback<> callback);
  void destroy_after_step(Coroutine& task) { doomed_.push_back(&task); }

  /// Has the loop look at `source` each time before it sleeps, until `source` has been told to ring.
  void watch_memory(MemorySource& source);

  /// Has the loop read the time before it next sleeps, which libuv would otherwise work out from an older reading.
  void check_before_sleep();

  /// This loop's one `T`, made on first use and destroyed when the loop ends.
  template <class T>
  T& local() {
    static constexpr char key = 0;
    const auto known = std::ranges::find(locals_, &key, &Local::first);
    if (known != locals_.end()) return *static_cast<T*>(known->second.get());
    const auto made = std::make_shared<T>();
    locals_.emplace_back(&key, made);
    return *made;
  }

  uv_loop_t* uv() noexcept { return &uv_; }
  Link& ready() noexcept { return ready_; }
  UnseenFailures& unseen_failures() noexcept { return *unseen_failures_; }
  FramePool& frames() noexcept { return frames_; }
  [[nodiscard]] const Coroutine* running() const noexcept { return running_; }

 private:
  using Local = std::pair<const void*, std::shared_ptr<void>>;

  void settle();
  void before_sleep();
  void stay_awake();
  void run_immediates();
  void wind_down();
  Task<> guard(Task<> task);

  static constinit inline thread_local Loop* current_ = nullptr;  // NOLINT(readability-identifier-naming)

  FramePool frames_;
  uv_loop_t uv_{};
  Link ready_;
  Coroutine* running_ = nullptr;
  std::vector<Coroutine*> doomed_;
  std::deque<Callback<>> ticks_;
  std::vector<Callback<>> immediates_;
  std::optional<UvHandle<uv_check_t>> after_io_;
  /// Active while immediates wait, which keeps the loop alive and stops it from sleeping.
  std::optional<UvHandle<uv_idle_t>> stay_awake_;
  std::optional<UvHandle<uv_prepare_t>> before_sleep_;
  std::optional<UnseenFailures> unseen_failures_;
  std::shared_ptr<Mailbox> mailbox_;
  Spinner spinner_;
  std::vector<Local> locals_;
  TaskGroup background_;
  TaskGroup clean_ups_;
  std::exception_ptr error_;
  bool stopping_ = false;
};

}  // namespace brood::detail
