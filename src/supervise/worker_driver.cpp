#include "supervise/worker_driver.hpp"

#include <fmt/core.h>

#include <brood/core/join.hpp>

#include "base/seconds.hpp"
#include "supervise/stuck_stack.hpp"
#include "supervise/vitals.hpp"
#include "supervise/worker_request.hpp"

namespace brood::detail {

WorkerDriver::WorkerDriver(WorkerPtr worker, std::shared_ptr<WorkerLink> link, Condition& news, OomWatch& oom_watch)
    : worker_(std::move(worker)), link_(std::move(link)), news_(&news), examined_at_(worker_->life.started) {
  auto& seen = worker_->seen;
  seen.pid = link_->process.pid();
  seen.is_managed = link_->is_managed();
  seen.is_proxied = link_->is_proxied;
  seen.stderr_tail = link_->stderr_tail;
  link_->cohort = worker_->cohort;
  link_->admission = {0, false};
  on_change_ = link_->ports_changed.subscribe([this] {
    worker_->seen.note_ports(link_->open_ports(), Clock::now());
    news_->notify_all();
  });
  on_report_ = link_->reported.subscribe([this](const TrafficReport& report) {
    worker_->seen.note_report(report, Clock::now());
    news_->notify_all();
  });
  on_refusal_ = link_->listen_failed.subscribe([this](const Error& error) {
    worker_->seen.note_refusal(error.what(), Clock::now());
    news_->notify_all();
  });
  // Also because messages that nobody reads would block those of the protocol behind them.
  on_message_ = link_->process.events().message.subscribe([this](const Message& message) {
    if (message.value == "ready" && !std::exchange(worker_->seen.said_ready, true)) news_->notify_all();
  });
  on_disconnect_ = link_->process.events().disconnect.subscribe([this] {
    if (link_->speaks_cluster) worker_->seen.disconnected_at = Clock::now();
    news_->notify_all();
  });
  on_exit_ = link_->process.events().exit.subscribe([this, &seen, &oom_watch](const ExitStatus& status) {
    seen.exit_status = status;
    seen.was_out_of_memory = status.signal == SIGKILL && !worker_->must_be_killed && oom_watch.explains_a_death();
    seen.exit = status.to_string() + (seen.was_out_of_memory ? ", as the kernel ran out of memory for it" : "");
    news_->notify_all();
  });
  if (!worker_->rules().health_path.empty()) health_check_ = pass_health_check();
}

Task<> WorkerDriver::pass_health_check() {
  constexpr Duration pause = std::chrono::milliseconds(100);
  constexpr Duration limit = std::chrono::seconds(10);
  auto& seen = worker_->seen;
  const auto& path = worker_->rules().health_path;
  while (!worker_->life.is_leaving()) {
    while (seen.ports.empty()) co_await *news_;
    try {
      const auto ports = http_ports_of(*link_, worker_->expected.health_port);
      for (const auto& port : ports) {
        const auto reply = co_await timeout(get_from_worker(link_, port, path), limit);
        if (reply.status < 300) {
          seen.health_port = port;
          seen.health_obstacle.clear();
          co_return news_->notify_all();
        }
        seen.health_obstacle = fmt::format("answered GET {} with {}", path, reply.status);
        if (reply.status != 404) break;
      }
    } catch (const Error& error) {
      seen.health_obstacle = fmt::format("failed its health check, which could not {}", error.what());
    }
    co_await sleep(pause);
  }
}

void WorkerDriver::observe(TimePoint now) {
  worker_->seen.responsive_at = link_->speaks_cluster ? link_->responsive_at() : now;
}

void WorkerDriver::examine(Duration period, TimePoint now) {
  auto& seen = worker_->seen;
  if (seen.exit || now <= examined_at_) return;
  const auto pid = link_->process.pid();
  const auto vitals = Vitals::of(pid);
  const auto used = vitals.cpu_time - std::exchange(cpu_time_, vitals.cpu_time);
  seen.cpu_share = std::max(0.0, in_seconds(used) / in_seconds(now - std::exchange(examined_at_, now)));
  seen.memory = vitals.resident_bytes;
  if (seen.fresh_memory == 0 && worker_->life.ready_at) seen.fresh_memory = seen.memory;

  const auto inspector = seen.stderr_tail ? seen.stderr_tail->inspector() : std::nullopt;
  const bool is_excused = worker_->is_paused || link_->silence() < period / 2 || !worker_->life.ready_at ||
                          !link_->has_answered() || vitals.traced || (inspector && has_client_on(pid, inspector->port));
  // Counted in looks, so that time for which the whole machine was frozen is not held against it.
  seen.stalled = is_excused ? Duration::zero() : std::min(seen.stalled + period, link_->silence());
}

void WorkerDriver::poll(const TrafficTerms& terms, TimePoint due, TimePoint now) {
  if (!link_->is_managed() || worker_->life.state > WorkerState::draining) return;
  // A blocked worker would only queue them up.
  const bool is_due =
      polled_at_ < due && (link_->silence() == Duration::zero() || link_->responsive_at() > answered_before_poll_);
  if (!is_due && (terms == sent_traffic_terms_ || link_->silence() > std::chrono::seconds(1))) return;
  polled_at_ = now;
  answered_before_poll_ = link_->responsive_at();
  sent_traffic_terms_ = terms;
  sent_traffic_terms_->close_count = 0;  // It is carried out once, and needs no cancelling.
  link_->poll(terms);
}

Task<> WorkerDriver::kill() {
  // One that is killed at a deadline has no time left for that.
  if (worker_->life.state == WorkerState::draining && link_->has_private_inspector && link_->stderr_tail)
    worker_->seen.stack = co_await stack_of_stuck(link_);
  link_->process.kill(SIGKILL);
}

void WorkerDriver::obey(TimePoint now) {
  const auto state = worker_->life.state;
  if (!worker_->life.is_leaving() || state == WorkerState::gone) return;
  if (worker_->must_be_killed && !killing_) killing_ = kill();
  if (worker_->must_be_killed) return;
  if (link_->is_managed() && std::exchange(sent_drain_terms_, worker_->terms) != worker_->terms)
    link_->drain(worker_->terms.to_request(now));
  if (state == WorkerState::stopping && !link_->runs_own_shutdown() && !std::exchange(was_signalled_, true))
    link_->process.kill(worker_->terms.signal);
}

}  // namespace brood::detail
