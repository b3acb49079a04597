#pragma once

#include "cluster/link/worker_link.hpp"
#include "front/dispatch_pool.hpp"

namespace brood::detail {

/// An endpoint's part in dispatching by request: it keeps a frontend told of its sockets and its workers.
class RequestPort {
 public:
  /// What is to become of the clients that it has.
  enum class Clients : std::uint8_t { stay, move_elsewhere, leave };

  RequestPort(std::shared_ptr<front::DispatchPool> pool, std::optional<Sticky> sticky, bool is_proxy);
  RequestPort(const RequestPort&) = delete;
  RequestPort& operator=(const RequestPort&) = delete;
  ~RequestPort();

  void add(std::shared_ptr<WorkerLink> worker, std::shared_ptr<front::Backend> backend);
  void remove(const WorkerLink& worker);
  [[nodiscard]] bool contains(const WorkerLink& worker) const;

  /// The sockets to accept from, which it copies.
  void accept_from(std::span<const int> sockets);
  /// Passes on that, and the workers' admissions.
  void update(Clients clients);
  /// While its clients are being sent away: whether every worker could be retired now without failing one.
  [[nodiscard]] bool is_settled() const noexcept { return frontend_->is_settled(); }

 private:
  struct Member {
    std::shared_ptr<WorkerLink> worker;
    std::shared_ptr<front::Backend> backend;
  };

  std::shared_ptr<front::DispatchPool> pool_;
  std::shared_ptr<front::Frontend> frontend_;
  std::vector<Member> members_;
  std::vector<std::shared_ptr<const Fd>> sockets_;
  Clients clients_ = Clients::stay;
  bool have_sockets_changed_ = false;
};

}  // namespace brood::detail
