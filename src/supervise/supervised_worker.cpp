#include "supervise/supervised_worker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/seconds.hpp"

namespace brood::detail {
namespace {

using namespace std::chrono_literals;

/// A dying worker's channel closes a moment before its exit can be seen.
constexpr Duration exit_lag = 250ms;
/// A loop that has not turned for this long is not merely busy.
constexpr Duration longest_turn = 1s;

std::string describe_loss_of(const cluster::Listening& port) {
  return fmt::format("does not listen on {}, as the old one does; if that is meant, use `brood reload --force`",
                     describe_port(port));
}

}  // namespace

TimePoint SupervisedWorker::other_ports_due() const {
  return std::max(life.started + expected.time_to_open * 2, *seen.first_listened_at + rules().warm_up_timeout());
}

std::optional<std::string> SupervisedWorker::obstacle(TimePoint now) const {
  const bool may_yet_listen =
      !expected.listens.has_value() && !rules().wait_ready && now - life.started < RestartPolicy::time_to_listen;
  const bool must_listen = expected.listens == true || !rules().health_path.empty();
  if (seen.ports.empty() && seen.is_proxied) return "did not listen on the port in its PORT variable";
  if (seen.ports.empty() && (must_listen || (may_yet_listen && seen.is_managed))) return "did not listen";
  if (const auto* port = expected.first_missing(seen.ports)) return describe_loss_of(*port);
  // Its first port may be only for metrics.
  if (seen.ports.size() < expected.count && now < other_ports_due()) return "did not open all of its ports";
  if (rules().wait_ready && !seen.said_ready) return "did not send \"ready\"";
  if (!seen.health_obstacle.empty()) return seen.health_obstacle;
  return std::nullopt;
}

std::optional<std::string> SupervisedWorker::lateness(TimePoint now) const {
  const bool is_checked = on_trial || rules().checks_readiness() || seen.is_proxied;
  if (!is_checked && expected.listens != true) return std::nullopt;
  // An app's first workers have no limit, so their replacements must get at least as long as they took.
  const auto limit = is_checked ? rules().ready_timeout : std::max(rules().ready_timeout, expected.time_to_open * 2);
  const auto cause = obstacle(now);
  if (!cause) return std::nullopt;
  if (now - life.started >= limit) return fmt::format("was not ready within {} s: it {}", in_seconds(limit), *cause);
  const auto* port = expected.first_missing(seen.ports);
  if (port != nullptr && !seen.ports.empty() && now >= other_ports_due()) return describe_loss_of(*port);
  return std::nullopt;
}

std::optional<std::string> SupervisedWorker::fault(TimePoint now) const {
  const bool has_left = seen.disconnected_at && !is_job() && now - *seen.disconnected_at >= exit_lag;
  // Express 5 only tells its callback of a refusal, and its worker would then idle for ever.
  if (seen.refusal && (seen.exit || has_left || now - seen.refusal->since >= RestartPolicy::time_to_listen))
    return "could not " + seen.refusal->cause;
  if (seen.exit) return seen.exit;
  if (has_left) return "left the cluster";
  if (is_stuck()) return fmt::format("is stuck: its loop has not turned for {} s", in_seconds(rules().stuck_timeout));
  // One that serves is replaced by a rollout instead.
  if (is_over_memory() && (on_trial || life.state < WorkerState::serving)) return describe_memory();
  if (life.state == WorkerState::starting) return lateness(now);
  // Its channel keeps a Node worker alive after `server.close()`. A port that it held briefly was only a probe.
  const auto time_to_reopen = seen.was_server ? RestartPolicy::time_to_listen : rules().ready_timeout;
  if (listens_nowhere() && now - seen.ports_changed_at >= time_to_reopen) return "has closed its servers";
  return std::nullopt;
}

std::optional<std::string> SupervisedWorker::lapse(TimePoint now) const {
  if (!is_server()) return std::nullopt;
  if (const auto* port = expected.first_missing(seen.ports)) return describe_loss_of(*port);
  if (seen.ports.empty()) return "has closed its servers";
  if (is_blocked(now)) return "has a blocked loop";
  return std::nullopt;
}

bool SupervisedWorker::is_blocked(TimePoint now) const noexcept {
  return !seen.ports.empty() && now - seen.responsive_at > longest_turn;
}

bool SupervisedWorker::has_come_up(TimePoint now) const {
  if (!life.ready_at || life.is_leaving() || seen.refusal || (seen.disconnected_at && !is_job()) || listens_nowhere())
    return false;
  const auto due = *life.ready_at + rules().min_uptime;
  return (on_trial && is_server() ? seen.responsive_at : now) >= due;
}

bool SupervisedWorker::has_drained(TimePoint now) const {
  if (!seen.is_managed || seen.traffic.drained || now >= terms.requests_until) return true;
  // One with nothing more to do now exits by itself, and a signal would cut that short.
  if (seen.disconnected_at)
    return now - std::max(*seen.disconnected_at, life.since) >= std::min(exit_lag, rules().kill_timeout / 2);
  const auto& traffic = seen.traffic;
  const bool may_have_requests = seen.reported_at && (!traffic.draining || traffic.requests + traffic.idle > 0);
  return now >= terms.streams_until && !may_have_requests;
}

bool SupervisedWorker::lingers(TimePoint now) const noexcept {
  // Time to say which streams it closed, even on a busy machine.
  const Duration lag = seen.traffic.streams > 0 ? 3s : exit_lag;
  return life.state == WorkerState::draining && terms.requests_until > terms.handler_from &&
         now >= terms.streams_until + lag;
}

bool SupervisedWorker::is_job() const noexcept {
  const auto& restart = rules().restart;
  return !is_server() && (!restart.restarts || !restart.schedule.empty() || rules().never_overlaps);
}

RestartPolicy::Life SupervisedWorker::record(TimePoint now) const {
  // One that was retired for a fault may then have exited in good order.
  const bool left_by_itself = !life.is_leaving() || life.why == seen.exit;
  return {.uptime = now - life.started,
          .was_ready = life.ready_at.has_value(),
          .blocked = seen.refusal.has_value(),
          .was_server = is_server(),
          .exit_code = left_by_itself ? seen.exit_status.code : std::nullopt};
}

bool SupervisedWorker::is_stuck() const noexcept {
  return !is_paused && !is_job() && rules().stuck_timeout > 0s && seen.stalled >= rules().stuck_timeout;
}

bool SupervisedWorker::is_over_memory() const noexcept {
  return !is_paused && rules().max_memory > 0 && seen.memory > rules().max_memory;
}

std::string SupervisedWorker::describe_memory() const {
  return fmt::format("uses {} MB of memory, past its limit of {} MB", seen.memory >> 20U, rules().max_memory >> 20U);
}

ExpectedPorts SupervisedWorker::legacy() const {
  ExpectedPorts next{.listens = expected.listens,
                     .time_to_open = expected.time_to_open,
                     .health_port = seen.health_port.empty() ? expected.health_port : seen.health_port};
  if (seen.was_server || !seen.ports.empty()) {
    next.listens = true;
    next.time_to_open = *seen.first_listened_at - life.started;
  } else if (life.ready_at && !next.listens.has_value()) {
    next.listens = false;
  }
  return next;
}

}  // namespace brood::detail
