#include "app/control/fleet_status.hpp"

#include <algorithm>

#include "app/logs/announcer.hpp"
#include "base/seconds.hpp"
#include "supervise/vitals.hpp"

namespace brood::app {
namespace {

/// As its clients see it, which is what `/health` goes by.
detail::WorkerState state_as_seen(const detail::SupervisedWorker& worker) {
  using enum detail::WorkerState;
  if (!worker.life.ready_at || worker.life.is_leaving()) return worker.life.state;
  if (worker.listens_nowhere()) return draining;
  // An app's first workers count as ready after some seconds without a port, but one that was given a port is slow.
  const bool is_slow = !worker.seen.first_listened_at && !worker.expected.listens.has_value() &&
                       worker.seen.is_managed && !worker.rules().wait_ready && worker.release->sets_port() &&
                       Clock::now() - worker.life.started < worker.rules().ready_timeout;
  return is_slow ? starting : worker.life.state;
}

WorkerStatus status_of(const detail::WorkerDriver& driver) {
  using detail::WorkerState;
  const auto& worker = *driver.worker();
  const auto& link = *driver.link();
  const auto vitals = detail::Vitals::of(link.process.pid());
  WorkerStatus status;
  status.slot = link.slot;
  status.pid = link.process.pid();
  status.state = name_of(state_as_seen(worker));
  status.uptime = detail::in_seconds(Clock::now() - worker.life.started);
  status.cpu = worker.seen.cpu_share;
  if (worker.life.state == WorkerState::draining && worker.seen.traffic.draining)
    status.requests = worker.seen.traffic.requests;
  if (worker.seen.reported_at) {
    status.requests_per_second = worker.seen.requests_per_second;
    status.errors = worker.seen.traffic.failed;
  }
  status.cpu_time = detail::in_seconds(vitals.cpu_time);
  status.memory = vitals.resident_bytes;
  if (link.speaks_cluster) status.loop_delay = detail::in_seconds(link.loop_delay());
  for (const auto& port : worker.seen.ports) status.addresses.push_back(url_of(port.listening));
  return status;
}

std::string state_of_empty(const detail::Fleet& fleet, std::size_t number) {
  const auto& result = fleet.slots()[number].last_result;
  if (!fleet.has_ended(number) || !result) return "waiting";
  return result->ok ? "finished" : "failed";
}

ReleaseStatus release_status(const detail::Canary::Record& record, double share) {
  ReleaseStatus status;
  status.share = share;
  status.requests = record.requests.answered;
  status.errors = record.requests.failed;
  if (record.latency.count() == 0) return status;
  status.mean_latency = record.latency.sum() / record.latency.count();
  status.p99_latency = record.latency.bound_of(0.99);
  return status;
}

}  // namespace

FleetStatus::FleetStatus(detail::Supervisor& supervisor)
    : supervisor_(&supervisor), on_examined_(supervisor.events.examined.subscribe([this] { sample(); })) {}

void FleetStatus::sample() {
  constexpr std::size_t length = 60;
  const auto add = [this](std::vector<double>& series, auto field) {
    if (series.size() == length) series.erase(series.begin());
    auto& total = series.emplace_back();
    for (const auto& driver : supervisor_->drivers()) total += static_cast<double>(driver.worker()->seen.*field);
  };
  add(recent_.requests_per_second, &detail::Observations::requests_per_second);
  add(recent_.errors_per_second, &detail::Observations::errors_per_second);
  add(recent_.cpu, &detail::Observations::cpu_share);
  add(recent_.memory, &detail::Observations::memory);
  (needless_waits_ <<= 1).set(0, has_needless_wait());
}

/// Whether one worker's keep-alive clients are held up by its loop, while another worker's loop is free.
bool FleetStatus::has_needless_wait() const {
  using namespace std::chrono_literals;
  const auto can_be_helped = [](const detail::WorkerLink::Share& share) {
    return share.speaks_http && !share.takes_requests;
  };
  bool has_blocked = false;
  bool has_free = false;
  for (const auto& driver : supervisor_->drivers()) {
    const auto& link = *driver.link();
    if (driver.worker()->life.state != detail::WorkerState::serving || std::ranges::none_of(link.shares, can_be_helped))
      continue;
    has_blocked |= link.loop_delay() >= 25ms && driver.worker()->seen.traffic.clients > 1;
    has_free |= link.loop_delay() < 10ms;
  }
  return has_blocked && has_free;
}

void FleetStatus::fill(AppStatus& status) const {
  const auto& fleet = supervisor_->fleet();
  auto& workers = status.workers;
  for (const auto& driver : supervisor_->drivers()) workers.push_back(status_of(driver));
  for (int slot = 0; std::cmp_less(slot, fleet.slots().size()); ++slot) {
    if (std::ranges::count(workers, slot, &WorkerStatus::slot) > 0) continue;
    workers.emplace_back().slot = slot;
    workers.back().state = state_of_empty(fleet, static_cast<std::size_t>(slot));
  }
  const auto wall_ahead = std::chrono::system_clock::now().time_since_epoch() - Clock::now().time_since_epoch();
  for (auto& worker : workers) {
    if (std::cmp_greater_equal(worker.slot, fleet.slots().size())) continue;
    const auto& slot = fleet.slots()[static_cast<std::size_t>(worker.slot)];
    worker.restarts = slot.restarts;
    if (!slot.last_result) continue;
    worker.last_result = slot.last_result->why;
    worker.last_result_time = detail::in_seconds(slot.last_result->at.time_since_epoch() + wall_ahead);
  }
  std::ranges::sort(workers, {}, [](const WorkerStatus& worker) { return std::pair(worker.slot, -worker.uptime); });
  if (const auto next = supervisor_->next_run()) status.next_run = detail::in_seconds(next->time_since_epoch());
  status.recent = recent_;
  if (const auto* canary = supervisor_->canary()) {
    status.canary = {detail::in_seconds(Clock::now() - canary->began), release_status(canary->old, 1 - canary->share),
                     release_status(canary->fresh, canary->share)};
  }
  if (needless_waits_.count() >= 3) {
    status.advice =
        "requests are waiting behind blocked loops while other workers are free; "
        "`--policy request` would give each to a free worker";
  }
}

}  // namespace brood::app
