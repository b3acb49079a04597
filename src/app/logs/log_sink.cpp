#include "app/logs/log_sink.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <thread>

#include <brood/core/join.hpp>
#include <brood/core/loop_thread.hpp>

#include "app/logs/log_format.hpp"
#include "base/signal_block.hpp"
#include "base/text.hpp"

namespace brood::app {
namespace {

constexpr std::size_t comfortable_backlog = std::size_t{256} << 10;
constexpr std::size_t largest_backlog = std::size_t{64} << 20;
constexpr Duration stuck_after = std::chrono::seconds(1);

}  // namespace

/// The thread holds it too, since a write may block for longer than the program is willing to wait.
struct LogSink::Shared : std::enable_shared_from_this<Shared> {
  explicit Shared(LogFile destination) : file(std::move(destination)) {}

  [[nodiscard]] bool is_stuck() const noexcept { return Clock::now() - last_progress.load() >= stuck_after; }

  void write_until_closed() {
    for (std::string batch; take_batch(batch); release(batch)) {
      if (const auto count = dropped.load(); count > confessed) {
        const auto note = (torn ? "\n" : "") + own_line(fmt::format("{} lines were dropped", count - confessed));
        std::atomic<std::uint64_t> uncounted;
        if (write_batch(note, uncounted).empty()) confessed = count;
      }
      const auto refused = detail::count_lines(write_batch(batch, unwritten_lines));
      dropped += refused;
      unwritten_lines -= refused;
      backlog -= batch.size();
      if (awaited.exchange(false)) loop.post([self = shared_from_this()] { self->written.notify_all(); });
    }
  }

  static void release(std::string& batch) {
    batch.clear();
    if (batch.capacity() > 4 * comfortable_backlog) batch.shrink_to_fit();
  }

  bool take_batch(std::string& batch) {
    std::unique_lock lock(mutex);
    filled.wait(lock, [this] { return closed || !pending.empty(); });
    batch.swap(pending);
    return !closed;
  }

  /// Gives what could not be written.
  std::string_view write_batch(std::string_view lines, std::atomic<std::uint64_t>& lines_left) {
    while (!lines.empty()) {
      const auto count = file.write_some(lines);
      last_progress = Clock::now();
      if (count == 0) break;
      torn = lines[count - 1] != '\n';
      lines_left -= detail::count_lines(lines.substr(0, count));
      lines.remove_prefix(count);
    }
    return lines;
  }

  std::mutex mutex;
  std::condition_variable filled;
  std::string pending;
  bool closed = false;

  std::atomic<std::size_t> backlog = 0;
  std::atomic<std::uint64_t> unwritten_lines = 0;
  std::atomic<std::uint64_t> dropped = 0;
  std::atomic<Clock::time_point> last_progress;
  std::atomic<bool> awaited = false;
  LoopRef loop = LoopRef::current();
  Condition written;

  // The thread's own:
  LogFile file;
  std::uint64_t confessed = 0;
  bool torn = false;
};

LogSink::LogSink(LogFile file) : shared_(std::make_shared<Shared>(std::move(file))) {}

LogSink::~LogSink() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->closed = true;
  shared_->filled.notify_one();
}

void LogSink::write(std::string_view lines) {
  auto& shared = *shared_;
  if (shared.backlog >= largest_backlog && !keeps_every_line_) {
    shared.dropped += detail::count_lines(lines);
    return;
  }
  if (!std::exchange(started_, true)) {
    const detail::SignalBlock left_to_the_loop;
    std::thread(&Shared::write_until_closed, shared_).detach();
  }
  shared.unwritten_lines += detail::count_lines(lines);
  if (shared.backlog.fetch_add(lines.size()) == 0) shared.last_progress = Clock::now();
  const std::scoped_lock lock(shared.mutex);
  shared.pending += lines;
  shared.filled.notify_one();
}

void LogSink::stop_pacing() noexcept {
  paces_ = false;
  shared_->written.notify_all();
}

template <class Ready>
Task<> LogSink::until(Ready ready) {
  const auto next_write = [](Shared& shared) -> Task<> { co_await shared.written; };
  while (!ready()) {
    shared_->awaited = true;
    if (!ready()) co_await within(next_write(*shared_), stuck_after / 4);
  }
}

Task<> LogSink::room() {
  return until([this] {
    const auto backlog = shared_->backlog.load();
    const bool is_full = keeps_every_line_ && backlog >= largest_backlog;
    return !paces_ || backlog < comfortable_backlog || (shared_->is_stuck() && !is_full);
  });
}

Task<> LogSink::flushed() {
  return until([this] { return shared_->backlog == 0 || shared_->is_stuck(); });
}

Task<> LogSink::all_written() {
  return until([this] { return shared_->backlog == 0; });
}

std::uint64_t LogSink::dropped() const noexcept {
  return shared_->dropped + (has_given_up_ ? shared_->unwritten_lines.load() : 0);
}

}  // namespace brood::app
