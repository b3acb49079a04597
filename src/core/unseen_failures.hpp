#pragma once

#include <array>

#include <brood/core/coroutine.hpp>

#include "core/uv_handle.hpp"

namespace brood::detail {

/// Says on stderr when a task has failed and is still not awaited a second later. Its owner may be keeping it for the
/// life of the program, and would never hear of it otherwise.
class UnseenFailures {
 public:
  explicit UnseenFailures(uv_loop_t* loop);

  /// A task that is destroyed leaves by itself.
  void add(Coroutine& task) noexcept;

 private:
  void on_tick();

  UvHandle<uv_timer_t> timer_;
  /// By the tick in which they failed.
  std::array<Link, 5> by_age_;
  std::size_t newest_ = 0;
};

}  // namespace brood::detail
