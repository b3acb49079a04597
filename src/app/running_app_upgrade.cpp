// Both sides of an upgrade. upgrade/handover.hpp has the order of things.

#include <fmt/core.h>
#include <sys/prctl.h>

#include <algorithm>

#include <brood/core/join.hpp>
#include <brood/core/signal.hpp>

#include "app/running_app.hpp"
#include "app/system/guardian.hpp"
#include "base/text.hpp"
#include "core/blocking_call.hpp"

namespace brood::app {
namespace {

constexpr std::size_t lines_handed_over = 1000;

/// A server goes on under the next supervisor, but a job would begin again.
Task<> job_finished(detail::Supervisor& supervisor) {
  const auto is_job = [](const detail::WorkerPtr& worker) {
    return !worker->rules().restart.restarts && worker->legacy().listens != true;
  };
  while (std::ranges::any_of(supervisor.fleet().workers(), is_job)) co_await supervisor.next_step();
}

Error refusal(std::string_view cause) { return {std::errc::operation_canceled, "it cannot be made now", "", cause}; }

}  // namespace

Task<std::string> RunningApp::upgrade(std::string program) {
  co_await supervisor_.came_up();
  auto turn = co_await supervisor_.take_turn();
  std::vector<detail::WorkerPtr> retired;
  try {
    auto handover = co_await prepare_handover();
    if (supervisor_.fleet().has_finished()) co_return name_.get() + " has finished, and needs no upgrade";
    handover.addresses = primary_.lend_addresses();
    const Function<std::string()> last_lines = [this] { return std::string(log_.recent(lines_handed_over)); };
    retired = co_await successor_.emplace(program, std::move(handover)).hand_over(primary_, supervisor_, last_lines);
  } catch (const Error& error) {
    successor_.reset();
    primary_.end_loan();
    if (supervisor_.is_stopping()) throw;
    const std::string cause = error.what();
    const auto line = "the upgrade failed, and the old supervisor goes on: " + cause.substr(0, cause.find('\n'));
    log_.warn(line);
    history_.add({.kind = "upgrade", .summary = line, .failed = true});
    throw Error(error.code(), "the upgrade failed, and the old supervisor goes on", "", cause);
  }
  co_return co_await step_down(std::move(program), std::move(retired));
}

Task<Handover> RunningApp::prepare_handover() {
  const auto patience = config().rules.ready_timeout;
  // From before the wait, during which the turn holds back a run that falls due.
  const auto next_run = SlotsHandover::of(supervisor_).next_run;
  const auto is_alone = co_await within(outlasting_.wait(), patience);
  if (!is_alone) throw refusal("the supervisor before this one is still finishing requests");
  const auto is_between_runs = co_await within(job_finished(supervisor_), patience);
  if (!is_between_runs) throw refusal("the job is still running, and would have to begin again");
  auto reading = detail::call_blocking([running = config()] { return resolve_again(running).warnings; });
  const auto changes = co_await reading;
  if (!changes.empty()) throw refusal(changes.front());
  co_await history_.flushed();
  co_await recorder_.flushed();

  Handover handover;
  handover.name = name_.get();
  handover.invocation = invocation_;
  if (!config().source->detach && !invocation_.is_service && invocation_.guardian == 0)
    handover.invocation.guardian = getpid();
  handover.pin(deployer_.releases());
  handover.slots = SlotsHandover::of(supervisor_);
  handover.slots.next_run = next_run;
  handover.name_lock = name_.lock_fd();
  handover.control_socket = control_->fd();
  if (metrics_) handover.metrics_socket = metrics_->fd;
  handover.store_claim = store_->claim_fd();
  handover.store_socket = store_->socket_path();
  co_return handover;
}

Task<std::string> RunningApp::step_down(std::string program, std::vector<detail::WorkerPtr> retired) {
  const pid_t successor = successor_->pid();
  has_handed_over_ = true;
  control_->let_go();
  store_->set_outlived(true);
  if (metrics_) duties_.add(metrics_->server.close());
  invocation_.manager.notify(fmt::format("MAINPID={}", successor));
  if (invocation_.guardian != 0) {
    name_successor(invocation_.guardian, successor);
  } else if (!config().source->detach && !invocation_.is_service) {
    // Already now, since the successor may leave one of its own before this process has become its guardian.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    ward_ = {std::move(program), name_.get(), successor};
  }
  duties_.add(follow_successor());
  // Clients that this one has accepted can reach only its own workers.
  co_await within(primary_.idle(), config().rules.drain_timeout);
  primary_.end_loan();
  primary_.expects_replacements = false;
  std::ranges::copy(supervisor_.vacate(detail::Departure::replaced), std::back_inserter(retired));
  const auto departures = co_await supervisor_.see_off(retired);
  supervisor_.end_when_empty();
  co_return detail::join_clauses({fmt::format("{} has a new supervisor, pid {}", name_.get(), successor), departures});
}

Task<> RunningApp::follow_successor() {
  const auto pass_on = [this](int signal) {
    if (ward_) kill(ward_->pid, signal);
  };
  const std::array handlers{on_signal(SIGINT, pass_on), on_signal(SIGTERM, pass_on)};
  co_await successor_->stopping();
  supervisor_.stop();
}

Task<> RunningApp::take_over(detail::Supervisor::Turn turn) {
  has_said_ready_ = true;
  try {
    log_.inherit_recent(co_await predecessor_->wait_for_takeover(primary_, supervisor_));
  } catch (const Error&) {
    primary_.set_active(false);
    supervisor_.stop();
    co_return;
  }
  if (supervisor_.is_stopping()) co_return predecessor_->report_failure("it was told to stop");
  const auto& handover = predecessor_->handover();
  primary_.set_active(true);
  store_->set_outlived(false);
  attend(Fd(handover.control_socket), handover.metrics_socket ? Listener(Fd(*handover.metrics_socket)) : Listener());
  is_up_ = true;
  const auto summary = fmt::format("{} has been taken over by brood {}, pid {}", name_.get(), BROOD_VERSION, getpid());
  log_.inform(summary);
  history_.add({.kind = "upgrade", .summary = summary});
  turn.reset();
  outlasting_.add(outlast_predecessor());
  if (invocation_.guardian != 0) co_await bind_to_guardian(invocation_.guardian);
}

Task<> RunningApp::outlast_predecessor() {
  co_await predecessor_->see_off();
  store_->on_predecessor_gone();
  primary_.end_loan();
}

}  // namespace brood::app
