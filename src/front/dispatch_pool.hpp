#pragma once

#include <array>

#include "front/dispatch_thread.hpp"

namespace brood::detail::front {

/// The threads that dispatch requests, for all of one primary's ports. It begins with one, and adds another whenever
/// all are hard at work. Destroying it drops every client. Any thread may use it.
class DispatchPool {
 public:
  struct Limits {
    /// One for every three cores, which is about what the rest can keep up with.
    static Limits for_this_machine();

    std::size_t threads = 1;
    /// A thread that uses more of a core than this gives clients to another.
    double cpu_share = 0.6;
  };

  explicit DispatchPool(const Limits& limits = Limits::for_this_machine());
  DispatchPool(const DispatchPool&) = delete;
  DispatchPool& operator=(const DispatchPool&) = delete;
  ~DispatchPool();

  void add(std::shared_ptr<Frontend> frontend);
  /// Its clients stay for as long as their workers keep them.
  void remove(const std::shared_ptr<Frontend>& frontend);
  /// Makes it one of the frontend's, before it is first in a roster.
  void enlist(const std::shared_ptr<Backend>& backend, const std::shared_ptr<Frontend>& frontend);
  void note_death(Backend& backend);
  /// To be called when a roster has changed. With `wait`, which is not for its own threads, they have all acted on it
  /// when this returns.
  void review(bool wait = false);

  [[nodiscard]] RequestCounts counts() const;
  [[nodiscard]] std::size_t queue_length() const;
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  // For its threads:

  [[nodiscard]] std::vector<std::shared_ptr<Frontend>> frontends() const;
  /// Null if there is none at that index.
  [[nodiscard]] DispatchThread* thread(std::size_t index) const noexcept {
    return index < size_ ? threads_[index].get() : nullptr;
  }
  /// A thread that should take some of this one's clients, if one should.
  DispatchThread* find_relief_for(const DispatchThread& busy);
  /// Each may need two more descriptors to be served.
  [[nodiscard]] bool has_room_for_a_client() const noexcept { return clients < most_clients_; }

  std::atomic<std::size_t> clients = 0;

 private:
  DispatchThread& grow();

  Limits limits_;
  std::size_t most_clients_ = 0;
  /// For the frontends, and for growing.
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<Frontend>> frontends_;
  std::atomic<std::size_t> size_ = 0;
  std::array<std::unique_ptr<DispatchThread>, DispatchThread::most_threads> threads_;
};

}  // namespace brood::detail::front
