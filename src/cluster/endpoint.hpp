#pragma once

#include <list>

#include <brood/cluster/policy.hpp>

#include "cluster/dispatcher.hpp"
#include "cluster/listen_query.hpp"
#include "core/fd_watcher.hpp"

namespace brood::detail {

/// One address that workers listen on. The primary owns its sockets, so they outlive any worker, and
/// connections wait in them for a replacement instead of being refused.
class Endpoint {
 public:
  /// Binds, or throws why it cannot.
  Endpoint(const ListenQuery& query, cluster::Policy policy);

  /// The socket that the worker is to accept from, or none if connections will be handed to it.
  Handle join(std::shared_ptr<WorkerLink> worker);
  /// False if it had not joined.
  bool leave(const WorkerLink& worker) { return dispatcher_.remove(worker); }
  [[nodiscard]] bool contains(const WorkerLink& worker) const { return dispatcher_.contains(worker); }
  [[nodiscard]] bool empty() const noexcept { return dispatcher_.empty(); }

  /// With the real port.
  [[nodiscard]] const Address& address() const noexcept { return binding_.address; }

  /// Lets no new client in, and finishes when those already queued have reached a worker.
  Task<> seal();

 private:
  struct Socket {
    Socket(Fd owned, std::optional<int> for_slot) : fd(std::move(owned)), slot(for_slot), watcher(fd.get()) {}

    Fd fd;
    /// The slot whose worker accepts from it.
    std::optional<int> slot;
    FdWatcher watcher;
    Task<> tending;
  };

  Socket& add_socket(Fd fd, std::optional<int> slot);
  Socket& socket_for(int slot);
  void bind_alone();
  Task<> tend(Socket& socket);
  Task<bool> is_unserved(const Socket& socket);

  Binding binding_;
  cluster::Policy policy_;
  bool inherited_;
  Dispatcher dispatcher_;
  std::optional<SocketFile> file_;
  std::list<Socket> sockets_;
};

}  // namespace brood::detail
