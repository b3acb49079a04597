#pragma once

#include "app/upgrade/handover.hpp"

namespace brood::app {

/// The next supervisor, as the old one sees it. Destroying this closes their link.
class Successor {
 public:
  /// Runs the program, which inherits the handover's descriptors.
  Successor(const std::string& program, Handover handover);

  /// Finishes when it has the app's clients. Otherwise it throws why not, once the successor has gone and the
  /// supervisor has the app again. Hold the supervisor's turn over it. It gives the workers that had to leave first.
  Task<std::vector<detail::WorkerPtr>> hand_over(detail::Primary& primary, detail::Supervisor& supervisor,
                                                 const Function<std::string()>& last_lines);
  /// After that: finishes when the app is stopping, or the successor has died.
  Task<> stopping();

  [[nodiscard]] pid_t pid() const noexcept { return pid_; }

 private:
  Task<> give_orders(detail::Primary& primary, detail::Supervisor& supervisor,
                     const Function<std::string()>& last_lines);
  Task<> order(std::string name, Value detail, Duration limit);
  /// Says how it ended.
  Task<std::string> dismiss(Duration patience);

  Handover handover_;
  Channel link_;
  pid_t pid_ = 0;
  std::vector<detail::WorkerPtr> retired_;
};

}  // namespace brood::app
