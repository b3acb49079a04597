#pragma once

#include <deque>

#include <brood/core/condition.hpp>

#include "queue/broker.hpp"
#include "store/backend.hpp"

namespace brood::detail {

/// Made of the store's own calls, so it is as durable as the store and follows it from host to host. The bus says when
/// there is a new key, and a list finds any that it has missed. queue_key.hpp has the keys.
class StoreBroker final : public Broker {
 public:
  StoreBroker(std::shared_ptr<const StoreConfig> config, std::string_view queue, std::string own_name);

  Task<std::string> add(std::int64_t ticket, const std::string& job) override;
  Task<bool> holds(std::string id) override;
  Task<bool> read_outcomes(std::chrono::milliseconds longest_wait, const OutcomeUser& use) override;
  Task<std::vector<SetAsideJob>> failed() override;
  Task<bool> discard(std::string id) override;
  Task<> join(std::chrono::milliseconds lease) override;
  Task<std::vector<LeasedJob>> take(std::int64_t most, std::chrono::milliseconds longest_wait,
                                    const std::set<std::string>& in_hand) override;
  Task<> renew(std::string id, std::chrono::milliseconds time) override;
  Task<> finish(const LeasedJob& job, const Outcome& outcome) override;

 private:
  /// The ids that may have a key under one prefix, oldest first.
  struct Inbox {
    std::string prefix;
    std::deque<std::string> ids{};
    /// Whether there may be more than `ids` has, and where in the list they go on.
    bool is_behind = true;
    std::optional<std::string> cursor{};
    Clock::time_point listed{};
    Condition arrived{};
    std::optional<Backend::Ear> ear{};
  };

  [[nodiscard]] std::string key_of(std::string_view kind, std::string_view id) const;
  Task<Packet> ask(Op op, std::string key, std::optional<std::string> value = {}, double ttl = Packet::for_ever) const;
  Task<> listen(Inbox& inbox);
  Task<> refill(Inbox& inbox, std::chrono::milliseconds longest_wait);
  Task<std::optional<LeasedJob>> claim(std::string id);

  std::shared_ptr<const StoreConfig> config_;
  std::string queue_;
  std::string own_name_;
  std::chrono::milliseconds lease_{};
  Inbox jobs_;
  Inbox replies_;
};

}  // namespace brood::detail
