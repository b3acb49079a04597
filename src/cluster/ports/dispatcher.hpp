#pragma once

#include <random>
#include <vector>

#include "cluster/link/worker_link.hpp"
#include "cluster/ports/sticky_peek.hpp"

namespace brood::detail {

/// Hands connections to the admitted workers that listen on one address: in turn, one at a time each, and keeping
/// each connection until some worker has accepted it.
class Dispatcher {
 public:
  /// With `check_first`, a worker gets a connection only if it has just shown that its loop is free.
  Dispatcher(std::string key, bool check_first, std::optional<Sticky> sticky)
      : key_(std::move(key)), check_first_(check_first), sticky_(std::move(sticky)) {}

  void add(std::shared_ptr<WorkerLink> worker);
  /// False if it was not there.
  bool remove(const WorkerLink& worker);
  [[nodiscard]] bool contains(const WorkerLink& worker) const;
  /// To be called when a worker's `admission` has changed.
  void reconsider() noexcept { changed_.notify_all(); }
  [[nodiscard]] bool has_admitted() const;
  /// Whether that is so of every admitted worker.
  template <class Predicate>
  [[nodiscard]] bool all_admitted(const Predicate& holds) const {
    return std::ranges::all_of(members_,
                               [&](const auto& each) { return !each->takes_clients() || holds(*each->worker); });
  }
  [[nodiscard]] bool empty() const noexcept { return members_.empty(); }

  /// Finishes when a worker could take a connection, so that until then it can stay in the kernel's queue.
  Task<> someone_free();
  void dispatch(Fd connection);
  /// Finishes when some connection has been accepted, or none is waiting.
  Task<> one_delivered();
  /// Whether every connection has been accepted.
  [[nodiscard]] bool idle() const noexcept { return deliveries_.empty(); }

 private:
  struct Member {
    std::shared_ptr<WorkerLink> worker;
    bool busy = false;
    Clock::time_point free_until{};
    Task<> check{};

    [[nodiscard]] bool takes_clients() const { return worker->is_admitted() && worker->is_reachable(); }
  };

  /// In the order of `members_`.
  [[nodiscard]] std::vector<Candidate> candidates() const;
  std::shared_ptr<Member> find_free(const Side& side);
  /// Null while that one is busy.
  std::shared_ptr<Member> worker_of(std::uint64_t client);
  Task<> check(Member& member);
  Task<> deliver(Fd connection);
  Task<> rest(std::shared_ptr<Member> member);

  std::string key_;
  bool check_first_;
  std::optional<Sticky> sticky_;
  /// The one whose turn is next comes first.
  std::vector<std::shared_ptr<Member>> members_;
  StickyClients clients_;
  std::minstd_rand random_{std::random_device()()};
  std::uint64_t delivered_ = 0;
  Condition changed_;
  TaskGroup rests_;
  TaskGroup deliveries_;
};

}  // namespace brood::detail
