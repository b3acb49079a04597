#pragma once

#include <map>

#include "front/backend.hpp"
#include "front/sticky.hpp"

namespace brood::detail::front {

/// What a frontend's owner decides. It never changes once the threads have it.
struct Roster {
  /// In the same order.
  std::vector<Candidate> candidates{};
  std::vector<std::shared_ptr<Backend>> backends{};
  TrafficSplit split{};
  /// To accept from.
  std::vector<std::shared_ptr<const Fd>> sockets{};
  /// Set while its clients are being sent away: how long an idle one gets to send one more request.
  std::optional<Duration> idle_grace{};
};

/// What decides where a request may go.
struct Ticket {
  Clock::time_point arrived;
  /// See `TrafficSplit::side_for`.
  double draw = 0;
  std::optional<std::uint64_t> sticky_client{};
};

/// One port: which worker gets each request, and the queue where requests wait while none is free. Any thread may use
/// it.
class Frontend {
 public:
  static constexpr std::size_t longest_queue = 4096;
  static constexpr Duration longest_wait = std::chrono::seconds(30);

  /// One thread's copy of the roster, so that reading it takes no lock.
  class View {
   public:
    explicit View(std::shared_ptr<Frontend> shared) noexcept : frontend(std::move(shared)) {}

    /// Good until the next call.
    const Roster& roster();

    const std::shared_ptr<Frontend> frontend;

   private:
    std::shared_ptr<const Roster> roster_;
    std::uint64_t version_ = 0;
  };

  /// With `is_proxy`, its workers are programs that do not know Brood.
  Frontend(std::optional<Sticky> stickiness, bool is_a_proxy) : sticky(std::move(stickiness)), is_proxy(is_a_proxy) {}

  void update(Roster roster);

  /// The free worker with the least to do, or nothing. Those that the client is `connected` to win a near tie.
  Claim try_claim(const Roster& roster, const Ticket& ticket, std::span<Backend* const> connected);
  /// `grant` is called once, on any thread, unless `dequeue` comes first. False if the queue is full and the request
  /// `is_new`.
  bool enqueue(const Ticket& ticket, const void* owner, bool is_new, Function<void(Claim)> grant);
  /// False if its grant is on the way.
  bool dequeue(const Ticket& ticket, const void* owner);
  /// Gives free workers the oldest requests that they can take.
  void serve_queue();
  [[nodiscard]] std::size_t queue_length() const noexcept { return queue_length_; }

  /// Keeps a client that has just been given its cookie on the worker that gave it.
  void introduce(std::uint64_t client, const Roster& roster, const Backend& backend);

  /// While its clients are being sent away, each thread says whether it has one that still needs some worker.
  void set_unsettled(std::size_t thread, bool is_unsettled) noexcept;
  [[nodiscard]] bool is_settled() const noexcept { return unsettled_threads_ == 0; }

  const std::optional<Sticky> sticky;
  const bool is_proxy;

 private:
  struct Waiter {
    Ticket ticket;
    Function<void(Claim)> grant;
  };

  /// The index of a backend. With `will_wait`, each busy one that would have done is marked as awaited.
  std::optional<std::size_t> choose(const Roster& roster, const Ticket& ticket, std::span<Backend* const> connected,
                                    bool will_wait);

  std::atomic<std::uint64_t> version_ = 1;
  std::atomic<std::size_t> queue_length_ = 0;
  std::atomic<std::uint64_t> unsettled_threads_ = 0;
  /// For the roster and the queue.
  std::mutex mutex_;
  std::shared_ptr<const Roster> roster_ = std::make_shared<Roster>();
  /// By arrival, so that a request which is taken back from a worker keeps its place.
  std::map<std::pair<Clock::time_point, const void*>, Waiter> queue_;
  std::mutex clients_mutex_;
  StickyClients clients_;
};

}  // namespace brood::detail::front
