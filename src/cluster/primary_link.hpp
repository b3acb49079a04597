#pragma once

#include <map>
#include <set>

#include "cluster/link/member.hpp"
#include "cluster/ports/listen_query.hpp"
#include "cluster/traffic_agent.hpp"
#include "io/lease.hpp"

namespace brood::detail {

class WorkerLease;

/// A worker's end of the cluster protocol.
class PrimaryLink final : public ClusterMember, public std::enable_shared_from_this<PrimaryLink> {
 public:
  /// This loop's, which tells the primary that the worker is online.
  static const std::shared_ptr<PrimaryLink>& current();

  explicit PrimaryLink(int worker_id);

  [[nodiscard]] Channel& channel() override { return *channel_; }
  [[nodiscard]] const ChildProcess* child() const noexcept override { return nullptr; }
  void disconnect() override { leave(false); }

  Task<std::unique_ptr<Lease>> lease(Binding binding, bool is_for_http, std::string ticket_secret);

 private:
  friend class WorkerLease;

  void on_internal_message(const Message& message);
  void on_dispatch_notice(const DispatchNotice& notice, Fd channel);
  void on_primary_gone();
  void answer_hand_over(const Value& seq, bool accepted);
  Task<Message> request(Object fields);
  void revoke_leases();
  void leave(bool asked_by_primary);
  Task<> close_channel_when_idle(bool asked_by_primary);

  Channel* channel_;
  TrafficAgent traffic_;

  std::map<std::string, WorkerLease*> leases_;
  /// The addresses in use, each with its `index`.
  std::set<std::string> keys_;
  std::shared_ptr<Condition> last_connection_closed_ = std::make_shared<Condition>();
  /// Every connection shares it.
  std::shared_ptr<void> connection_token_;
  Event<Message>::Subscription on_internal_message_;
  Event<>::Subscription on_disconnect_;
  TaskGroup backend_channels_;
};

/// From NODE_UNIQUE_ID, if this process is a cluster worker.
std::optional<int> own_worker_id();

}  // namespace brood::detail
