#pragma once

#include "app/upgrade/handover.hpp"

namespace brood::app {

/// The old supervisor, as its successor sees it. Each wait for an order throws if the upgrade has been called off.
class Predecessor {
 public:
  explicit Predecessor(Fd link);

  Task<> receive_handover();
  [[nodiscard]] const Handover& handover() const noexcept { return handover_; }

  /// Says that this one is prepared, and finishes when it may start workers.
  Task<> wait_for_start();
  /// Watches those start, and finishes when this one is to take over. It gives the log's last lines.
  Task<std::string> wait_for_takeover(detail::Primary& primary, detail::Supervisor& supervisor);
  /// Says that it has, and finishes when the old supervisor has closed the store.
  Task<> see_off();

  void report_failure(const std::string& cause) { send(Object{{"error", cause}}); }
  /// Its workers are to leave as at a stop.
  void hurry() { send(Object()); }

 private:
  Task<Value> next_order();
  Task<> report_on_workers(detail::Primary& primary, detail::Supervisor& supervisor);
  void send(Object message);

  Channel link_;
  Handover handover_;
};

/// Has this process stop when the guardian ends, as one that it had forked would. The old supervisor is still the
/// parent.
Task<> bind_to_guardian(pid_t guardian);

}  // namespace brood::app
