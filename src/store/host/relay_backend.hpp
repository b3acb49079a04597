#pragma once

#include <atomic>
#include <set>

#include "store/backend.hpp"

namespace brood::detail {

/// The store as a host has it during an upgrade: it passes requests to the host that it succeeds, and once that has
/// closed it opens the store itself. That host answers all that it has acted on, so none is lost or made twice, and
/// clients keep their connections and their subscriptions.
class RelayBackend final : public Backend {
 public:
  /// `relayed.socket` is the other host's. Another thread sets the flag, which must outlive this.
  RelayBackend(StoreConfig relayed, const std::atomic<bool>& is_other_gone,
               Function<std::shared_ptr<Backend>()> make_own);

 private:
  Task<Packet> execute(Packet request) override;
  Task<Packet> relay(Packet request);
  Task<Packet> pass_to_target(Packet request);
  Task<> open_own();
  void listen_to(const std::string& topic);

  const std::atomic<bool>* is_other_gone_;
  Function<std::shared_ptr<Backend>()> make_own_;
  std::shared_ptr<Backend> target_;
  bool is_target_own_ = false;
  std::map<std::string, Ear> ears_;
  /// The requests that have neither been answered nor given to its own store, which must get them in this order.
  std::set<std::uint64_t> unplaced_;
  std::uint64_t last_request_ = 0;
  Condition placed_;
};

}  // namespace brood::detail
