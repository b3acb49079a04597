#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include <brood/base/fd.hpp>
#include <brood/core/timer.hpp>
#include <brood/io/address.hpp>

#include "base/latency_histogram.hpp"

namespace brood::detail::front {

/// One worker's server on one port, as all the dispatching threads see it.
///
/// A worker that knows Brood has a channel, on which it is sent a socket for each client that it is to hear from:
///
///     to the worker     ID [CLIENT-HOST CLIENT-PORT OWN-HOST OWN-PORT]     with the socket
///     from it           ID                                                 it has closed that socket
///                       ID refused                                         and not because the app chose to
///
/// Each is one line. The ID 0 has no socket: it is a ping, and its answer. Any other program is reached at a port.
class Backend {
 public:
  /// A program's requests, which it cannot count for itself.
  struct Tally {
    double started = 0;
    double answered = 0;
    double failed = 0;
    LatencyHistogram latency;
  };

  /// The most requests that may wait unread in a worker's sockets.
  static constexpr int widest_window = 128;

  explicit Backend(Fd channel) noexcept : channel_(std::move(channel)) {}
  /// `on_refused` is called, on any thread, when the port has turned a connection away.
  Backend(Address port, Function<void()> on_refused) : port_(std::move(port)), on_refused_(std::move(on_refused)) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  ~Backend();

  [[nodiscard]] bool has_channel() const noexcept { return static_cast<bool>(channel_); }
  [[nodiscard]] int channel() const noexcept { return channel_.get(); }
  [[nodiscard]] const Address& port() const noexcept { return port_; }

  /// Whether a request that is sent now should be read at once.
  [[nodiscard]] bool is_free() const noexcept { return !is_stalled_ && !is_gone && unread_ < window_; }
  [[nodiscard]] int requests() const noexcept { return requests_; }
  [[nodiscard]] int streams() const noexcept { return streams_; }

  /// It has left a request unread, or refused a connection. It gets no more until `resume`, and then one at first.
  void stall();
  /// Asks a stalled worker to say when its loop turns, unless it has been asked.
  void ping() noexcept;
  void resume();
  void note_progress(Clock::time_point now) noexcept { progress_at_.store(now, std::memory_order_relaxed); }
  [[nodiscard]] Clock::time_point progress_at() const noexcept { return progress_at_.load(std::memory_order_relaxed); }

  [[nodiscard]] Tally tally() const;

  std::atomic<bool> is_admitted = false;
  /// Its process has ended.
  std::atomic<bool> is_gone = false;
  /// Set by whoever queues a request that it could take. It then calls `on_free` once, when it may be free again.
  std::atomic<bool> is_awaited = false;
  Function<void()> on_free;

 private:
  friend class Claim;

  void announce_if_awaited();

  Fd channel_;
  Address port_;
  Function<void()> on_refused_;
  std::atomic<int> requests_ = 0;
  std::atomic<int> streams_ = 0;
  std::atomic<int> unread_ = 0;
  /// How many may be unread. It grows by one with each that is read.
  std::atomic<int> window_ = widest_window;
  std::atomic<bool> is_stalled_ = false;
  std::atomic<bool> is_pinged_ = false;
  std::atomic<Clock::time_point> progress_at_;
  mutable std::mutex tally_mutex_;
  Tally tally_;
};

/// One request's part in a backend's load, for as long as this lives.
class Claim {
 public:
  Claim() = default;
  explicit Claim(std::shared_ptr<Backend> backend);
  Claim(Claim&&) noexcept = default;
  Claim& operator=(Claim other) noexcept {
    std::swap(backend_, other.backend_);
    std::swap(stage_, other.stage_);
    return *this;
  }
  ~Claim();

  /// The worker has read the request.
  void confirm();
  /// It has answered, or hung up if `status` is 0. What stays open after that is a stream, which is not load.
  void settle(int status, Duration latency);

  [[nodiscard]] bool is_unread() const noexcept { return backend_ && stage_ == Stage::unread; }
  [[nodiscard]] const std::shared_ptr<Backend>& backend() const noexcept { return backend_; }
  explicit operator bool() const noexcept { return backend_ != nullptr; }

 private:
  enum class Stage : std::uint8_t { unread, read, settled };

  std::shared_ptr<Backend> backend_;
  Stage stage_ = Stage::unread;
};

}  // namespace brood::detail::front
