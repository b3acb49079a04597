#include "core/unseen_failures.hpp"

#include <algorithm>
#include <cstdio>

#include "base/exception_text.hpp"

namespace brood::detail {

UnseenFailures::UnseenFailures(uv_loop_t* loop) : timer_(this, loop, uv_timer_init) { timer_.set_referenced(false); }

void UnseenFailures::add(Coroutine& task) noexcept {
  constexpr std::uint64_t tick = 250;
  task.move_before(by_age_[newest_]);
  if (!timer_.is_open() || uv_is_active(reinterpret_cast<uv_handle_t*>(timer_.get())) != 0) return;
  uv_timer_start(
      timer_.get(), [](uv_timer_t* timer) { UvHandle<uv_timer_t>::owner_of<UnseenFailures>(timer).on_tick(); }, tick,
      tick);
}

void UnseenFailures::on_tick() {
  newest_ = (newest_ + 1) % by_age_.size();
  for (auto& oldest = by_age_[newest_]; !oldest.alone(); oldest.next().unlink()) {
    if (const auto error = static_cast<Coroutine&>(oldest.next()).unseen_error())
      (void)std::fputs(("brood: a task has failed, and is not awaited: " + message_of(error) + "\n").c_str(), stderr);
  }
  if (std::ranges::all_of(by_age_, &Link::alone)) uv_timer_stop(timer_.get());
}

}  // namespace brood::detail
