#include <brood/base/error.hpp>
#include <brood/thread/port.hpp>

#include "base/scope_exit.hpp"
#include "core/doorbell.hpp"
#include "core/mailbox.hpp"
#include "thread/slot_queue.hpp"

namespace brood::detail {
namespace {

/// The reader tells the writer how far it has come once in this many messages.
constexpr std::uint64_t progress_step = 64;

/// The messages that go one way.
struct Lane {
  explicit Lane(MessageType of) noexcept : type(of), queue(of.size, of.alignment) {}
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane() { discard(); }

  void discard() noexcept {
    while (void* message = queue.front()) {
      type.destroy(message);
      queue.pop();
    }
  }

  MessageType type;
  SlotQueue queue;
  alignas(cache_line) Doorbell arrived;
  alignas(cache_line) std::atomic<std::uint64_t> read = 0;
  Doorbell caught_up;
};

struct Lanes {
  Lanes(MessageType first, MessageType second) noexcept : to{Lane(first), Lane(second)} {}

  std::array<Lane, 2> to;
  alignas(cache_line) std::atomic<bool> closed = false;
};

constexpr int messages_per_turn = 4096;

/// Changes every few milliseconds, and is far cheaper than the real time.
long coarse_tick() noexcept {
  timespec now{};
  (void)clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_nsec;
}

}  // namespace

void throw_closed_port() { throw Error(std::errc::broken_pipe, "use", "a port", "it is closed"); }

class alignas(cache_line) AnyPort::End {
 public:
  End(std::shared_ptr<Lanes> both, std::size_t side) noexcept
      : lanes(std::move(both)), in(&lanes->to[side]), out(&lanes->to[1 - side]) {}
  End(const End&) = delete;
  End& operator=(const End&) = delete;
  ~End() { close(); }

  void close() noexcept {
    if (std::exchange(closed_here, true)) return;
    lanes->closed.store(true);
    for (auto& lane : lanes->to) {
      lane.arrived.ring();
      lane.caught_up.ring();
    }
    in->discard();  // Now, since they may hold sockets and ports whose peers are waiting.
  }

  /// Never too low. The reader's count is fetched only when the remembered one would give a warning.
  std::uint64_t unread() noexcept {
    if (out->queue.pushed_by_me() - known_read > high_water_mark) known_read = out->read.load();
    return out->queue.pushed_by_me() - known_read;
  }

  /// A reader on the heels of a fast writer takes the count's cache line from it at every message, which slows
  /// both. So in a stream of small batches it lets the writer get ahead. Single messages never wait.
  void* oldest() noexcept {
    constexpr std::uint64_t small_batch = 64;
    constexpr std::uint64_t sign_of_a_stream = 4;
    auto& queue = in->queue;
    if (queue.known() > 0) return queue.front();
    if (std::exchange(in_stream, false)) pause_for(std::chrono::microseconds(2));
    void* message = queue.front();
    in_stream = queue.known() >= sign_of_a_stream && queue.known() < small_batch;
    return message;
  }

  void update_reference() { keep_alive.set(referenced && receivers > 0); }

  std::shared_ptr<Lanes> lanes;
  Lane* in;
  Lane* out;
  std::uint64_t known_read = 0;
  KeepAlive keep_alive;
  int receivers = 0;
  long turn_began = 0;
  int turns_left = 0;
  bool in_stream = false;
  bool referenced = true;
  bool closed_here = false;
};

std::pair<AnyPort, AnyPort> AnyPort::make_pair(MessageType to_first, MessageType to_second) {
  const auto lanes = std::make_shared<Lanes>(to_first, to_second);
  std::pair<AnyPort, AnyPort> ports;
  ports.first.end_ = std::make_shared<End>(lanes, 0);
  ports.second.end_ = std::make_shared<End>(lanes, 1);
  return ports;
}

const std::shared_ptr<AnyPort::End>& AnyPort::end() const {
  if (!end_) throw_closed_port();
  return end_;
}

void* AnyPort::free_slot() const {
  auto& self = *end();
  if (self.lanes->closed.load(std::memory_order_acquire)) throw_closed_port();
  if (self.unread() >= queue_limit) {
    throw Error(std::errc::no_buffer_space, "post to", "a port", "16 million messages are unread; wait for drained()");
  }
  return self.out->queue.back();
}

bool AnyPort::publish() const noexcept {
  end_->out->queue.push();
  end_->out->arrived.ring();
  return end_->unread() <= high_water_mark;
}

void* AnyPort::oldest() const { return end()->closed_here ? nullptr : end_->oldest(); }

void AnyPort::drop_oldest() const noexcept {
  auto& lane = *end_->in;
  lane.type.destroy(lane.queue.front());
  if (const void* coming = lane.queue.ahead(4)) prefetch_object(coming);
  lane.queue.pop();
  if (lane.queue.popped_by_me() % progress_step != 0) return;
  lane.read.store(lane.queue.popped_by_me());
  lane.caught_up.ring();
}

Task<bool> AnyPort::arrival() const {
  const auto self = end();
  ++self->receivers;
  const ScopeExit leave([&] {
    --self->receivers;
    self->update_reference();
  });
  self->update_reference();
  // In this order: a port's last message comes before its close.
  const auto news = [&] { return self->lanes->closed.load() || self->oldest() != nullptr; };
  co_await self->in->arrived.until(news);
  self->turn_began = coarse_tick();
  self->turns_left = messages_per_turn;
  co_return !self->closed_here && (!self->lanes->closed.load() || self->in->queue.front() != nullptr);
}

bool AnyPort::has_turn() const {
  // Once so many have been taken within one tick, they are too quick to be worth a look at the clock for each.
  constexpr int proof_of_quickness = 256;
  const int left = end()->turns_left;
  if (left <= 0) return false;
  const bool may_skip_clock = left < messages_per_turn - proof_of_quickness && left % 4 != 0;
  end_->turns_left = may_skip_clock || end_->turn_began == coarse_tick() ? left - 1 : 0;
  return end_->turns_left > 0;
}

Task<> AnyPort::drained() const {
  const auto self = end();
  const KeepAlive until_done(true);
  const auto caught_up = [&] { return self->out->queue.pushed() - self->out->read.load() <= high_water_mark / 2; };
  const auto settled = [&] { return self->lanes->closed.load() || caught_up(); };
  if (!settled()) co_await self->out->caught_up.until(settled);
  if (!caught_up()) throw_closed_port();
}

void AnyPort::close() const noexcept {
  if (end_) end_->close();
}

void AnyPort::unref() const {
  end()->referenced = false;
  end_->update_reference();
}

void AnyPort::ref() const {
  end()->referenced = true;
  end_->update_reference();
}

}  // namespace brood::detail
