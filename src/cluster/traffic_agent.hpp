#pragma once

#include "cluster/link/traffic.hpp"
#include "io/client_ledger.hpp"

namespace brood::detail {

/// Does in a C++ worker what the preload does in Node's: follows the supervisor's terms, and counts for it.
class TrafficAgent {
 public:
  TrafficAgent();

  void follow(const TrafficTerms& terms) noexcept;
  /// The servers close by themselves. This closes the streams, which nothing else would.
  void drain(const DrainRequest& request);
  [[nodiscard]] TrafficReport report() noexcept;
  [[nodiscard]] bool is_draining() const noexcept { return is_draining_; }

  /// For a connection to hold while it is open. It holds `outer` in turn.
  std::shared_ptr<void> token_for(int connection, std::shared_ptr<void> outer);

 private:
  Task<> close_streams(Duration from, Duration spread);

  ClientLedger* ledger_;
  bool is_draining_ = false;
  double closed_streams_ = 0;
  Task<> closing_streams_;
};

}  // namespace brood::detail
