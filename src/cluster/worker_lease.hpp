#pragma once

#include <list>

#include "cluster/backend_channel.hpp"
#include "cluster/primary_link.hpp"
#include "ipc/channel_state.hpp"

namespace brood::detail {

/// The `Lease` that a worker holds. A connection counts as accepted only once the program has taken it, so one
/// that it never takes goes back to the primary.
class WorkerLease final : public Lease {
 public:
  /// `own_key` is how the worker knows the address; the primary's answer has another.
  WorkerLease(std::shared_ptr<PrimaryLink> link, std::string own_key);
  ~WorkerLease() override;

  /// Takes what the primary's answer holds.
  void activate(const Message& answer, const Binding& binding);
  void offer(Value seq, Fd connection);
  void offer(DispatchedClient client);

  Fd take_handed_over() override;
  Stream take_dispatched() override;
  Task<> handed_over() override;
  void set_referenced(bool referenced) override { referenced_ = referenced; }
  std::shared_ptr<void> connection_token(int connection) override {
    return link_->traffic_.token_for(connection, link_->connection_token_);
  }

 private:
  std::shared_ptr<PrimaryLink> link_;
  std::shared_ptr<ChannelState> channel_;
  std::string own_key_;
  std::optional<std::string> primarys_key_;
  std::list<std::pair<Value, Fd>> offers_;
  std::list<DispatchedClient> dispatched_;
  Condition offered_;
  bool referenced_ = true;
};

}  // namespace brood::detail
