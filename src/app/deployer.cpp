#include "app/deployer.hpp"

#include <fmt/core.h>

#include "app/build_step.hpp"
#include "base/scope_exit.hpp"
#include "base/seconds.hpp"
#include "base/text.hpp"
#include "core/blocking_call.hpp"
#include "supervise/aftermath.hpp"

namespace brood::app {
namespace {

using Kind = Deploy::Kind;

constexpr std::size_t most_earlier_releases = 10;

bool is_same_release(const AppConfig& one, const AppConfig& other) {
  return one.release == other.release && one.command.args == other.command.args &&
         one.command.env.entries() == other.command.env.entries();
}

detail::Rollout rollout_for(const Deploy& request, const detail::ReleasePtr& release) {
  if (request.kind == Kind::restart) return {.release = release, .stops_first = true, .keeps_serving = !request.force};
  auto rollout = detail::Rollout::reload(release);
  if (request.rolling) rollout.at_once = 1;
  rollout.canary_share = request.canary_share;
  // A rollback is wanted at once, and returns to code that has served.
  const bool is_judged = !request.force && request.kind != Kind::rollback;
  if (!is_judged || request.kind == Kind::watch) rollout.probation = {};
  rollout.keeps_ports = is_judged && request.kind != Kind::watch;
  rollout.keeps_serving = is_judged;
  return rollout;
}

std::string_view verb_of(Kind kind) noexcept {
  if (kind == Kind::rollback) return "rollback";
  return kind == Kind::restart ? "restart" : "reload";
}

}  // namespace

Task<std::string> Deployer::deploy(Deploy request) {
  return request.canary_share ? begin_canary(std::move(request)) : deploy_whole(std::move(request));
}

Task<std::string> Deployer::deploy_whole(Deploy request) {
  const std::string_view running = supervisor_->canary() != nullptr ? "canary" : "reload";
  const bool calls_off =
      request.kind == Kind::rollback && is_reloading_ && supervisor_->abort_rollout("`brood rollback` called it off");
  std::optional<Error> failure;
  try {
    auto turn = co_await supervisor_->take_turn();
    if (calls_off) co_return fmt::format("the {} of {} was called off", running, name_);
    co_return co_await carry_out(request, std::move(turn));
  } catch (const detail::RolloutError& error) {
    if (supervisor_->canary() != nullptr) {
      log_->warn(fmt::format("there is no {} now, since {}", verb_of(request.kind), error.what()));
      throw;
    }
    if (supervisor_->is_vacated()) throw;  // The next supervisor is asked instead.
    failure = error;
  } catch (const std::exception& error) {
    // Nothing was started, so no worker runs it.
    failure = detail::RolloutError(detail::describe_survivors(supervisor_->fleet(), {}, Clock::now()), error.what());
  }
  ++failures_;
  changed.emit();
  const auto summary = fmt::format("the {} failed, and the app {}", verb_of(request.kind), failure->subject());
  const auto cause = failure->cause();
  const auto end = std::min(cause.find('\n'), cause.size());
  const auto line = fmt::format("{}: {}", summary, cause.substr(0, end));
  log_->warn(line);
  history_->add({.kind = std::string(verb_of(request.kind)),
                 .summary = line,
                 .failed = true,
                 .stderr_tail = std::string(cause.substr(std::min(end + 1, cause.size())))});
  throw Error(std::errc::operation_canceled, summary, "", cause);
}

Task<Deployment> Deployer::config_for(Deploy request) {
  if (request.kind == Kind::rollback) {
    if (releases_.earlier.empty())
      throw Error(std::errc::invalid_argument, "cannot go back", "",
                  "it has run no earlier release from another folder, or with other variables");
    if (!exists(releases_.earlier.back().entry))
      throw Error(std::errc::no_such_file_or_directory, "cannot go back to", releases_.earlier.back().entry.native(),
                  "it has been deleted");
    co_return releases_.earlier.back();
  }
  const bool avoids_rejected = request.kind == Kind::restart && !request.force && releases_.rejected;
  try {
    auto reading = detail::call_blocking([asked = amended(releases_.current, request.launch, request.variables,
                                                          parse_options_)] { return resolve_again(asked); });
    auto fresh = co_await reading;
    if (!avoids_rejected || !is_same_release(fresh, *releases_.rejected)) co_return fresh;
  } catch (const std::exception&) {
    if (request.kind != Kind::restart) releases_.rejected = releases_.current;
    if (!avoids_rejected) throw;
  }
  auto last_good = releases_.current;
  last_good.warnings.clear();
  if (!is_same_release(releases_.current, *releases_.rejected))
    last_good.warnings.emplace_back("that is the last good release; `brood restart --force` takes the new one");
  co_return last_good;
}

Task<std::string> Deployer::carry_out(Deploy request, detail::Supervisor::Turn turn) {
  const auto began = Clock::now();
  auto fresh = co_await config_for(request);
  if (request.canary_share) refuse_canary_without_overlap(fresh);
  if (request.kind == Kind::rollback) {
    fresh.warnings.clear();
  } else {
    co_await run_build_step(fresh, *log_);
  }
  if (request.launch && request.kind == Kind::reload && is_job(fresh) && is_job(config()))
    co_return leave_to_next_run(std::move(fresh));
  const auto rollout = rollout_for(request, make_release_(fresh));
  if (request.canary_share) {
    canary_release_ = fresh.release;
    // A supervisor that is started again meanwhile must not give it all of the traffic.
    if (!is_same_release(fresh, releases_.current)) releases_.rejected = fresh;
    changed.emit();
  }
  detail::RolloutOutcome outcome;
  try {
    is_reloading_ = request.kind != Kind::rollback;
    const detail::ScopeExit over([this] { is_reloading_ = false; });
    outcome = co_await supervisor_->roll_out(rollout);
  } catch (const Error&) {
    if (request.kind != Kind::rollback && !is_same_release(fresh, releases_.current)) releases_.rejected = fresh;
    throw;
  }
  ++successes_;
  auto notes = fresh.warnings;
  // A size that was set with `scale` stands until the configuration names another.
  const bool resizes = fresh.workers != releases_.current.workers;
  adopt(fresh, request.kind);
  try {
    if (resizes) std::ranges::copy(co_await supervisor_->scale(fresh.workers), std::back_inserter(outcome.retired));
  } catch (const Error& error) {
    notes.push_back(
        fmt::format("it could not grow to {}, and {}", detail::count_of(fresh.workers, "worker"), error.what()));
  }
  const auto workers = detail::count_of(supervisor_->fleet().slots().size(), "worker");
  auto done = fmt::format("{}ed {}", verb_of(request.kind), workers);
  if (request.kind == Kind::rollback) done = fmt::format("rolled {} back to {}", workers, fresh.release.native());
  changed.emit();
  turn.reset();
  const auto departures = co_await supervisor_->see_off(outcome.retired);
  auto report =
      detail::join_clauses({fmt::format("{} has {} in {:.1f} s", name_, done, detail::in_seconds(Clock::now() - began)),
                            outcome.judgement, departures});
  log_->inform(report);
  history_->add({.kind = std::string(verb_of(request.kind)),
                 .summary = detail::join_clauses({report, "it runs " + fresh.release.native()})});
  for (const auto& note : notes) {
    log_->warn(note);
    report += "\n" + note;
  }
  co_return report;
}

bool Deployer::is_job(const AppConfig& app) const {
  const auto serves = [](const detail::WorkerPtr& worker) { return worker->legacy().listens == true; };
  return !app.rules.restart.restarts && std::ranges::none_of(supervisor_->fleet().workers(), serves);
}

std::string Deployer::leave_to_next_run(Deployment fresh) {
  supervisor_->set_next_release(make_release_(fresh));
  auto report = fmt::format("{} is a job, and has the new release from its next run on", name_);
  log_->inform(report);
  if (fresh.workers != config().workers) {
    fresh.workers = config().workers;
    fresh.warnings.emplace_back("`brood apply --rerun` gives it its new number of workers");
  }
  for (const auto& note : fresh.warnings) report += "\n" + note;
  adopt(std::move(fresh), Kind::reload);
  changed.emit();
  return report;
}

void Deployer::adopt(Deployment fresh, Kind kind) {
  auto last = std::exchange(releases_.current, std::move(fresh));
  if (kind == Kind::rollback) {
    releases_.earlier.pop_back();
    // After a second one, the link still leads to what the first left.
    if (!releases_.rejected || !last.other_linked_release()) releases_.rejected = std::move(last);
  } else if (!is_same_release(last, releases_.current)) {
    releases_.rejected.reset();
    if (releases_.earlier.size() == most_earlier_releases) releases_.earlier.pop_front();
    releases_.earlier.push_back(std::move(last));
  }
}

Task<std::string> Deployer::scale(unsigned workers) {
  if (workers == 0 || workers > most_workers)
    throw Error(std::errc::invalid_argument, "cannot scale", "",
                fmt::format("an app has 1 to {} workers", most_workers));
  auto turn = co_await supervisor_->take_turn();
  const auto retired = co_await supervisor_->scale(workers);
  changed.emit();
  turn.reset();
  const auto departures = co_await supervisor_->see_off(retired);
  const auto report =
      detail::join_clauses({fmt::format("{} now has {}", name_, detail::count_of(workers, "worker")), departures});
  log_->inform(report);
  co_return report;
}

}  // namespace brood::app
