#pragma once

#include "cluster/link/worker_link.hpp"
#include "supervise/oom_watch.hpp"
#include "supervise/supervised_worker.hpp"

namespace brood::detail {

/// The I/O for one worker: it writes down what its process does, and carries out what the core has decided for it.
class WorkerDriver {
 public:
  /// `news` is notified whenever there is something new to decide on.
  WorkerDriver(WorkerPtr worker, std::shared_ptr<WorkerLink> link, Condition& news, OomWatch& oom_watch);

  /// Brings the observations up to date, from what has already arrived.
  void observe(TimePoint now);
  /// Reads its memory and CPU time, and how long it has been stuck. It is meant to be called every `period`.
  void examine(Duration period, TimePoint now);
  /// Sends the terms if they have changed, or in any case if it was last asked before `due`. It answers with its
  /// counts.
  void poll(const TrafficTerms& terms, TimePoint due, TimePoint now);
  /// Asks it to drain, signals it or kills it, once for each change of its state.
  void obey(TimePoint now);

  [[nodiscard]] const WorkerPtr& worker() const noexcept { return worker_; }
  [[nodiscard]] const std::shared_ptr<WorkerLink>& link() const noexcept { return link_; }

 private:
  Task<> pass_health_check();
  Task<> kill();

  WorkerPtr worker_;
  std::shared_ptr<WorkerLink> link_;
  Condition* news_;
  TimePoint polled_at_{};
  TimePoint answered_before_poll_{};
  TimePoint examined_at_;
  Duration cpu_time_{};
  std::optional<TrafficTerms> sent_traffic_terms_;
  std::optional<DrainTerms> sent_drain_terms_;
  bool was_signalled_ = false;
  Event<>::Subscription on_change_;
  Event<TrafficReport>::Subscription on_report_;
  Event<Error>::Subscription on_refusal_;
  Event<Message>::Subscription on_message_;
  Event<>::Subscription on_disconnect_;
  Event<ExitStatus>::Subscription on_exit_;
  Task<> health_check_;
  Task<> killing_;
};

}  // namespace brood::detail
