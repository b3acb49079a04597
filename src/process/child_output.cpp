#include "process/child_output.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>

#include <brood/base/error.hpp>
#include <brood/core/timer.hpp>

#include "base/scope_exit.hpp"
#include "io/scratch.hpp"

namespace brood::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_set_aside = std::size_t{64} << 20;

}  // namespace

std::optional<std::size_t> ChildOutput::read(std::span<char> buffer) {
  ++reads_;
  if (set_aside_.empty()) {
    if (dropped_ == 0) return read_pipe(buffer);
    throw Error(std::errc::no_buffer_space, "read", "a child's output",
                fmt::format("{} bytes were dropped, because nobody read them while the child was awaited",
                            std::exchange(dropped_, 0)));
  }
  const auto count = set_aside_.front().copy(buffer.data(), buffer.size(), first_offset_);
  first_offset_ += count;
  set_aside_bytes_ -= count;
  if (first_offset_ == set_aside_.front().size()) {
    set_aside_.pop_front();
    first_offset_ = 0;
  }
  return count;
}

std::optional<std::size_t> ChildOutput::read_pipe(std::span<char> buffer) {
  if (at_end_) return 0;
  const auto count = pipe_.read(buffer);
  if (count == 0U) mark_ended();
  return count;
}

Task<> ChildOutput::readable() {
  if (!set_aside_.empty() || dropped_ > 0 || at_end_) co_return;
  ++waiting_readers_;
  const ScopeExit leave([this] { --waiting_readers_; });
  co_await pipe_.readable();
}

void ChildOutput::set_aside(std::string_view bytes) {
  if (dropped_ > 0 || set_aside_bytes_ + bytes.size() > most_set_aside) {
    dropped_ += bytes.size();
    return;
  }
  if (set_aside_.empty() || set_aside_.back().size() >= scratch().size()) set_aside_.emplace_back();
  set_aside_.back().append(bytes);
  set_aside_bytes_ += bytes.size();
}

Task<> ChildOutput::relieve() {
  while (!at_end_ && !has_steady_reader_) {
    // A reader who has been here before is probably just slow, and is owed back-pressure.
    const auto reads_before = reads_;
    if (reads_before > 0 || waiting_readers_ > 0) {
      Condition patience_over;
      auto patience = set_timeout([&] { patience_over.notify_all(); }, 1s);
      patience.unref();
      co_await patience_over;
    }
    while (true) {
      co_await pipe_.readable();
      if (at_end_ || has_steady_reader_ || reads_ != reads_before || waiting_readers_ > 0) break;
      const auto buffer = scratch();
      set_aside({buffer.data(), read_pipe(buffer).value_or(0)});
    }
  }
}

void ChildOutput::end_when_empty() noexcept {
  int waiting = 0;
  ioctl(pipe_.fd(), FIONREAD, &waiting);
  // Only what is there now: whoever holds the other end may write for ever.
  for (auto left = static_cast<std::size_t>(waiting); left > 0;) {
    const auto buffer = scratch();
    const auto count = read_pipe(buffer).value_or(0);
    if (count == 0) break;
    set_aside({buffer.data(), count});
    left -= std::min(left, count);
  }
  pipe_.close();
  mark_ended();
}

Task<> ChildOutput::ended() {
  while (!at_end_) co_await reached_end_;
}

void ChildOutput::mark_ended() noexcept {
  at_end_ = true;
  reached_end_.notify_all();
}

Fd ChildOutput::close() noexcept {
  set_aside_.clear();
  dropped_ = 0;
  mark_ended();
  return pipe_.close();
}

}  // namespace brood::detail
