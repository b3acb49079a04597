#pragma once

#include <bitset>

#include "app/control/status.hpp"
#include "supervise/supervisor.hpp"

namespace brood::app {

/// The part of an app's status that its supervisor knows: the workers, the schedule, and the last minute.
class FleetStatus {
 public:
  explicit FleetStatus(detail::Supervisor& supervisor);

  /// A canary's `release` is left empty.
  void fill(AppStatus& status) const;

 private:
  void sample();
  [[nodiscard]] bool has_needless_wait() const;

  const detail::Supervisor* supervisor_;
  RecentLoad recent_;
  /// For each second of the last minute, whether `has_needless_wait`.
  std::bitset<60> needless_waits_;
  Event<>::Subscription on_examined_;
};

}  // namespace brood::app
