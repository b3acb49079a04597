#pragma once

#include <map>

#include <brood/core/condition.hpp>

#include "queue/broker.hpp"

namespace brood::detail {

/// The side of a queue that adds jobs and waits for their outcomes. It keeps each job until then, and adds it again
/// if the broker has lost it or its outcome.
class Submitter {
 public:
  Submitter(std::string_view queue, const StoreOptions& options);

  /// From a job to its outcome, both as they are stored.
  static Task<std::string> submit(std::shared_ptr<Submitter> self, std::string job);

  std::string name;
  std::shared_ptr<const StoreConfig> config;
  std::unique_ptr<Broker> broker;

 private:
  struct Waiting {
    std::string job;
    /// Empty until the broker has confirmed it.
    std::string id{};
    int losses = 0;
    std::optional<std::string> outcome{};
    Condition settled{};
  };

  Task<> collect_outcomes();
  /// Looks at so many of the oldest, and says whether any had been lost.
  Task<bool> restore_lost_jobs(std::size_t most);
  Task<> add_again(std::int64_t ticket);
  void settle(std::int64_t ticket, std::string outcome);

  Broker::OutcomeUser settler_;
  std::map<std::int64_t, Waiting*> waiting_;
  std::int64_t last_ticket_ = 0;
  bool may_have_lost_jobs_ = false;
  /// Whether a connection that has failed was ever open, so that the address is known to be right.
  bool has_had_contact_ = false;
  Task<> collecting_;
};

}  // namespace brood::detail
