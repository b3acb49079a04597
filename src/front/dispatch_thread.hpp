#pragma once

#include <random>
#include <unordered_map>

#include <brood/core/loop_thread.hpp>

#include "front/frontend.hpp"
#include "front/relay.hpp"
#include "front/request_counts.hpp"
#include "front/upstream.hpp"

namespace brood::detail::front {

class DispatchPool;

/// One of the threads that accept clients and carry their requests.
class DispatchThread {
 public:
  /// A worker that has neither read a request nor answered another in this time is blocked.
  static constexpr Duration time_to_read = std::chrono::milliseconds(2);
  /// An upstream's id, modulo this, is the index of its thread.
  static constexpr std::size_t most_threads = 64;

  DispatchThread(DispatchPool& pool, std::size_t index) : pool_(&pool), index_(index), next_id_(index + most_threads) {}

  // From any thread:

  void post(Callback<> callback) const { loop_.post(std::move(callback)); }
  /// Catches up with the pool's frontends and their rosters.
  std::future<void> review();
  /// Reads what a worker says on its channel, until it dies or the backend is destroyed.
  void listen_to(const std::shared_ptr<Backend>& backend);
  /// Drops every client, and takes no more.
  std::future<void> shut_down();
  [[nodiscard]] RequestCounts counts() const;
  /// Of one core, lately.
  [[nodiscard]] double cpu_share() const noexcept { return cpu_share_; }

  // For its sessions:

  void run(Task<> task) { tasks_.add(std::move(task)); }
  std::unique_ptr<Relay> lend_relay();
  void recycle(std::unique_ptr<Relay> relay);
  std::shared_ptr<Upstream> open_upstream(Session& session, std::shared_ptr<Backend> backend,
                                          std::string_view addresses);
  void forget(const Upstream& upstream) { upstreams_.erase(upstream.id); }
  /// Has `Session::check_unread` called in `time_to_read`, unless the upstream is unlinked first.
  void watch_unread(Upstream& upstream);
  /// Closes every idle upstream, after this callback.
  void free_descriptors();
  /// Whether another thread should take the next client that is between two requests.
  [[nodiscard]] bool wants_to_shed() const noexcept { return to_shed_ > 0; }
  void shed(Fd client, std::shared_ptr<Frontend> frontend, Duration keep_alive);
  double draw() { return std::uniform_real_distribution<>()(random_); }
  void count(int status, Duration latency, Duration queue_time);
  void count(double RequestCounts::* counter);

 private:
  struct Port {
    std::shared_ptr<Frontend::View> view;
    std::vector<std::shared_ptr<const Fd>> sockets{};
    std::vector<Task<>> accepting{};
  };

  void catch_up();
  Task<> accept_from(std::shared_ptr<const Fd> socket, std::shared_ptr<Frontend::View> view);
  Task<> serve(Fd client, std::shared_ptr<Frontend::View> view, std::optional<Duration> keep_alive);
  Task<> read_channel(std::weak_ptr<Backend> weak, Fd descriptor);
  void on_far_end_closed(std::uint64_t id, bool was_refused);
  Task<> check_unread();
  void sweep_often();
  void sweep();
  void share_load(Clock::time_point now, std::size_t sessions);

  DispatchPool* pool_;
  std::size_t index_;
  std::uint64_t next_id_;
  std::map<const Frontend*, Port> ports_;
  Link sessions_;
  std::unordered_map<std::uint64_t, Upstream*> upstreams_;
  /// Oldest first.
  Link unread_;
  Task<> checking_unread_;
  std::vector<std::unique_ptr<Relay>> spare_relays_;
  std::minstd_rand random_{std::random_device()()};
  Timer sweeps_;
  /// Zero while there is nothing to sweep.
  Duration sweep_period_{};
  Clock::time_point measured_at_;
  Duration cpu_time_{};
  std::atomic<double> cpu_share_ = 0;
  DispatchThread* relief_ = nullptr;
  std::size_t to_shed_ = 0;
  bool is_freeing_descriptors_ = false;
  bool is_shut_down_ = false;
  mutable std::mutex counts_mutex_;
  RequestCounts counts_;
  TaskGroup tasks_;
  /// Last, so that the thread has ended before the rest is destroyed.
  LoopThread loop_;
};

}  // namespace brood::detail::front
