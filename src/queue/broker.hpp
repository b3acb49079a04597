#pragma once

#include <set>

#include <brood/core/event.hpp>

#include "queue/outcome.hpp"
#include "store/config.hpp"

namespace brood::detail {

/// A job that a consumer has taken.
struct LeasedJob {
  std::string id;
  /// [name, args], as a stored value.
  std::string job;
  std::string submitter;
  std::string ticket;
  /// From 1.
  int attempt;
};

struct SetAsideJob {
  std::string id;
  std::string job;
  std::string error;
  int attempts;
};

/// Where one queue's jobs are kept. Each submitter and each consumer has one of these to itself.
class Broker {
 public:
  /// The one that the config's URL calls for. It connects on first use.
  static std::unique_ptr<Broker> of(std::shared_ptr<const StoreConfig> config, std::string_view queue);

  Broker() = default;
  Broker(const Broker&) = delete;
  Broker& operator=(const Broker&) = delete;
  virtual ~Broker() = default;

  /// Gives the job's id. The job need not outlive the call.
  virtual Task<std::string> add(std::int64_t ticket, const std::string& job) = 0;
  /// False only once its outcome can be read, unless it has been lost.
  virtual Task<bool> holds(std::string id) = 0;
  /// Gives `use` some outcomes of the jobs that were added here, and deletes them. Says whether there were any.
  using OutcomeUser = Function<void(std::int64_t ticket, std::string outcome)>;
  virtual Task<bool> read_outcomes(std::chrono::milliseconds longest_wait, const OutcomeUser& use) = 0;

  /// Oldest first.
  virtual Task<std::vector<SetAsideJob>> failed() = 0;
  virtual Task<bool> discard(std::string id) = 0;

  /// Before `take`, and again after any failure. A job is free once it has not been renewed for `lease`.
  virtual Task<> join(std::chrono::milliseconds lease) = 0;
  /// Free jobs, or none after about `longest_wait`.
  virtual Task<std::vector<LeasedJob>> take(std::int64_t most, std::chrono::milliseconds longest_wait,
                                            const std::set<std::string>& in_hand) = 0;
  /// The job will be free after that time, which is at most the lease.
  virtual Task<> renew(std::string id, std::chrono::milliseconds time) = 0;
  /// Removes it, and sets it aside if it has failed. An outcome that nobody collects is kept for a day.
  virtual Task<> finish(const LeasedJob& job, const Outcome& outcome) = 0;

  /// A connection has been lost, and jobs may have been too.
  Event<> lost;

 protected:
  static constexpr std::chrono::seconds outcome_lifetime = std::chrono::hours(24);
};

inline constexpr Duration queue_retry_pause = std::chrono::milliseconds(50);

/// How long a read may wait, well inside the time after which a silent Redis counts as away.
inline std::chrono::milliseconds longest_wait_for(const StoreConfig& config) {
  return std::chrono::ceil<std::chrono::milliseconds>(config.timeout / 4);
}

}  // namespace brood::detail
