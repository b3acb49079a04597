#pragma once

#include <list>

#include <brood/cluster/policy.hpp>
#include <brood/value/convert.hpp>

#include "cluster/ports/dispatcher.hpp"
#include "cluster/ports/request_port.hpp"
#include "cluster/ports/socket_path.hpp"
#include "core/fd_watcher.hpp"

namespace brood::detail {

/// One of an endpoint's sockets, as it passes to the primary that succeeds this one.
struct LentSocket {
  int fd = -1;
  bool is_in_use = false;
  BROOD_FIELDS(fd, is_in_use)
};

/// How an endpoint is to spread its clients.
struct Balancing {
  cluster::Policy policy = cluster::Policy::reuseport;
  std::optional<Sticky> sticky;
  /// Set if it is to dispatch each request by itself.
  std::shared_ptr<front::DispatchPool> pool;
};

/// One address that workers listen on. The primary owns its sockets, so they outlive any worker, and
/// connections wait in them for a replacement instead of being refused. Only admitted workers get clients.
class Endpoint {
 public:
  /// Binds, or throws why it cannot. `query.fd` must be one of the descriptors that this process was started with.
  Endpoint(const ListenQuery& query, const Balancing& balancing);
  /// Takes the sockets that another primary has lent. It begins inactive.
  Endpoint(const ListenQuery& query, const Balancing& balancing, const std::vector<LentSocket>& lent);

  /// The socket that the worker is to accept from, or none if connections will be handed to it.
  /// `backend` is for an endpoint that `takes_requests`, and a worker that can be sent them.
  Handle join(std::shared_ptr<WorkerLink> worker, std::shared_ptr<front::Backend> backend = nullptr);
  [[nodiscard]] bool takes_requests() const noexcept { return requests_.has_value(); }
  /// False if it had not joined.
  bool leave(const WorkerLink& worker);
  /// To be called when a worker's `admission` has changed.
  void reconsider();
  /// Listens anew at a Unix socket's path if its file has been deleted. Throws if it cannot.
  void restore_path();
  [[nodiscard]] bool contains(const WorkerLink& worker) const { return dispatcher_.contains(worker); }
  [[nodiscard]] bool empty() const noexcept { return dispatcher_.empty(); }
  [[nodiscard]] bool has_admitted_worker() const { return dispatcher_.has_admitted(); }

  /// With the real port.
  [[nodiscard]] const Address& address() const noexcept { return binding_.address; }

  /// Lets no new client in, and finishes when those already queued have reached a worker.
  Task<> seal();

  /// In the kernel's order. Until `end_loan` this adds no socket, so the borrower's come after these in that order.
  std::vector<LentSocket> lend();
  void end_loan() noexcept;
  /// Of two primaries that have the sockets, only the active one steers, accepts, seals, and owns the path.
  void set_active(bool is_active);
  /// Whether every client that it has accepted has reached a worker.
  [[nodiscard]] bool is_idle() const noexcept { return dispatcher_.idle() && (!requests_ || requests_->is_settled()); }

 private:
  struct Socket {
    explicit Socket(Fd owned) : fd(std::move(owned)), watcher(fd.get()) {}

    Fd fd;
    /// The workers that accept from it.
    std::vector<std::shared_ptr<WorkerLink>> users;
    /// For the workers of the other primary, during a loan.
    bool is_reserved = false;
    FdWatcher watcher;
    Task<> tending;
  };

  /// Whether workers accept from sockets that share the port, among which the kernel is told to choose.
  [[nodiscard]] bool is_steered() const noexcept {
    return policy_ != cluster::Policy::round_robin && !binding_.datagram;
  }
  Socket& add_socket(Fd fd);
  Socket& socket_for(const WorkerLink& worker);
  void choose_who_accepts(bool have_sockets_changed);
  Task<> tend(Socket& socket);
  Task<> hand_on(Fd connection);
  static Task<bool> is_unserved(const Socket& socket);

  Binding binding_;
  cluster::Policy policy_;
  bool inherited_;
  bool is_sealed_ = false;
  bool is_lent_ = false;
  bool is_active_ = true;
  /// Whether the sockets are left to `requests_`.
  bool is_dispatching_requests_ = false;
  Dispatcher dispatcher_;
  std::optional<RequestPort> requests_;
  /// For a Unix socket that it bound itself.
  std::optional<SocketPath> path_;
  /// None that clients can reach is ever closed, since that resets those in its queue; a vacant one is used again.
  /// When steering, the first is the primary's own, where clients wait while no worker is admitted.
  std::list<Socket> sockets_;
};

}  // namespace brood::detail
