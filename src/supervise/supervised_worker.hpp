#pragma once

#include "supervise/drain_terms.hpp"
#include "supervise/life_cycle.hpp"
#include "supervise/observations.hpp"
#include "supervise/restart_policy.hpp"

namespace brood::detail {

/// One worker as the supervisor's core knows it. It does no I/O: each question is answered from what has been seen.
struct SupervisedWorker {
  /// Why it cannot become ready yet.
  [[nodiscard]] std::optional<std::string> obstacle(TimePoint now) const;
  /// Why it is of no more use, although nobody has retired it: "exited with code 1".
  [[nodiscard]] std::optional<std::string> fault(TimePoint now) const;
  /// Whether it has been ready for `min_uptime`, and shows no sign of trouble.
  [[nodiscard]] bool has_come_up(TimePoint now) const;
  /// Why a server cannot serve its clients at this moment, though it may again: "its loop stands still".
  [[nodiscard]] std::optional<std::string> lapse(TimePoint now) const;
  /// Whether a draining worker has nothing left to wait for.
  [[nodiscard]] bool has_drained(TimePoint now) const;

  [[nodiscard]] bool is_server() const noexcept { return expected.listens == true || seen.was_server; }
  [[nodiscard]] bool listens_nowhere() const noexcept { return is_server() && seen.ports.empty(); }
  /// It may work for long without a pause, and may end by itself.
  [[nodiscard]] bool is_job() const noexcept;
  /// It has exited, having done what it was started for.
  [[nodiscard]] bool has_completed() const { return RestartPolicy::is_completion(record({}), rules().restart); }
  [[nodiscard]] RestartPolicy::Life record(TimePoint now) const;
  [[nodiscard]] bool is_blocked(TimePoint now) const noexcept;
  [[nodiscard]] bool is_stuck() const noexcept;
  [[nodiscard]] bool is_over_memory() const noexcept;
  /// Past the time for which anyone waits for it, it is only finishing long requests.
  [[nodiscard]] bool lingers(TimePoint now) const noexcept;
  /// What its successor should be asked for.
  [[nodiscard]] ExpectedPorts legacy() const;
  [[nodiscard]] std::string describe_memory() const;
  [[nodiscard]] const Supervision& rules() const noexcept { return release->rules; }

  int id = 0;
  std::size_t slot = 0;
  ReleasePtr release{};
  /// Under the `shared` policy, the workers of one cohort accept from one socket.
  int cohort = 0;
  /// It belongs to a rollout, and not yet to its slot.
  bool on_trial = false;
  ExpectedPorts expected{};
  WorkerLife life{};
  Observations seen{};
  /// From when it is retired.
  DrainTerms terms{};
  /// It was not retired in the ordinary way: it ended, or was found at fault.
  bool was_lost = false;
  bool must_be_killed = false;
  /// While it writes a heap snapshot, it stands by and cannot be found stuck or too large.
  bool is_paused = false;
  /// How many keep-alive connections it has been asked to give up, for the sake of balance.
  unsigned surplus_clients = 0;

 private:
  [[nodiscard]] std::optional<std::string> lateness(TimePoint now) const;
  [[nodiscard]] TimePoint other_ports_due() const;
};

using WorkerPtr = std::shared_ptr<SupervisedWorker>;

}  // namespace brood::detail
