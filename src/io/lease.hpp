#pragma once

#include <memory>

#include <brood/base/function.hpp>
#include <brood/core/task.hpp>
#include <brood/io/net.hpp>

#include "io/socket.hpp"

namespace brood::detail {

/// A cluster worker's share of an address that its primary has bound. Destroying it gives the share back.
/// This is where sockets meet the cluster: no layer above needs to know whether it runs in a worker.
class Lease {
 public:
  Lease() = default;
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  virtual ~Lease() = default;

  /// A connection that the primary has handed over, if one waits.
  virtual Fd take_handed_over() = 0;
  /// One on which the primary will send a client's requests, if one waits.
  virtual Stream take_dispatched() = 0;
  /// Finishes when either may.
  virtual Task<> handed_over() = 0;
  /// Whether that wait keeps the loop alive.
  virtual void set_referenced(bool referenced) = 0;
  /// For each connection to hold while it is open, and a UDP socket with -1. A worker that disconnects waits for them
  /// all.
  virtual std::shared_ptr<void> connection_token(int connection) = 0;

  /// Empty if the primary hands over every connection.
  Fd socket;
  Address address;
  /// That of the first worker to ask for the address with one.
  std::string ticket_secret;
  /// The worker is disconnecting: the holder must close, and destroy the lease.
  Function<void()> on_revoked;
};

/// Asks this process's primary for the address; null if there is no primary to ask. The cluster layer defines it.
Task<std::unique_ptr<Lease>> lease_from_primary(Binding binding, bool is_for_http = false,
                                                std::string ticket_secret = {});

/// As `listen`. A listener that `is_for_http` may be sent requests one by one, in place of whole connections.
Task<Listener> open_listener(ListenOptions options, bool is_for_http);

}  // namespace brood::detail
