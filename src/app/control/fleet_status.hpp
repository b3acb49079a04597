#pragma once

#include "app/control/status.hpp"
#include "supervise/supervisor.hpp"

namespace brood::app {

/// The part of an app's status that its supervisor knows: the workers, the schedule, and the last minute.
class FleetStatus {
 public:
  explicit FleetStatus(detail::Supervisor& supervisor);

  void fill(AppStatus& status) const;

 private:
  void sample();

  const detail::Supervisor* supervisor_;
  RecentLoad recent_;
  Event<>::Subscription on_examined_;
};

}  // namespace brood::app
