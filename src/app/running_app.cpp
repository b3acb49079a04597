#include "app/running_app.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include <brood/core/signal.hpp>
#include <brood/io/file.hpp>

#include "app/build_step.hpp"
#include "app/config/env_file.hpp"
#include "app/control/control_server.hpp"
#include "app/source_watcher.hpp"
#include "base/cgroup.hpp"
#include "base/seconds.hpp"
#include "base/text.hpp"
#include "cluster/preload.hpp"
#include "store/redis/primary.hpp"
#include "supervise/vitals.hpp"

namespace brood::app {
namespace {

/// Most apps read this file themselves, and it may be what names their port.
std::vector<std::string> dot_env_of(const AppConfig& config) {
  const auto file = config.command.cwd + "/.env";
  try {
    if (std::filesystem::is_regular_file(file)) return parse_env_file(read_file_sync(file), file).entries();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): that file is the app's to judge.
  }
  return {};
}

ClaimedName claim_name(const AppStart& start) {
  if (start.predecessor != nullptr) return {*start.name, Fd(start.predecessor->handover().name_lock)};
  const auto& config = start.releases.current;
  return {start.name.value_or(config.name), start.name || config.name_was_given};
}

std::shared_ptr<detail::StoreHost> host_store(const AppStart& start) {
  const auto& config = start.releases.current.store;
  const auto* handover = start.predecessor != nullptr ? &start.predecessor->handover() : nullptr;
  if (handover == nullptr || !handover->store_claim) return detail::StoreHost::find(config, true);
  return detail::StoreHost::succeed(config, Fd(*handover->store_claim), handover->store_socket);
}

unsigned size_of(const AppStart& start) { return start.workers.value_or(start.releases.current.workers); }

}  // namespace

RunningApp::RunningApp(const AppStart& start)
    : predecessor_(start.predecessor),
      invocation_(start.invocation),
      name_(claim_name(start)),
      log_(start.releases.current.logs, invocation_.shares_terminal ? name_.get() : ""),
      announcer_(log_, name_.get(), size_of(start)),
      store_(host_store(start)),
      primary_(start.releases.current.policy),
      supervisor_(primary_, size_of(start), release_of(start.releases.current)),
      fleet_status_(supervisor_),
      history_(start.releases.current.store.state_name),
      deployer_(
          start.releases, name_.get(), supervisor_, log_, history_,
          [this](const AppConfig& next) { return release_of(next); }, start.parse_options) {
  if (!config().rules.restart.restarts) log_.keep_every_line();
  primary_.sticky = config().sticky;
  primary_.inherited_sockets = invocation_.manager.sockets;
  for (auto* notice : {&supervisor_.events.notice, &recorder_.notice})
    notice->on([this](const std::string& line) { log_.warn(line); });
  supervisor_.events.gone.on([this](const detail::WorkerPtr& worker) { history_.add_departure(worker); });
  supervisor_.events.stopping.on([this] {
    if (!has_app()) {
      primary_.set_active(false);
      return;
    }
    invocation_.manager.notify("STOPPING=1");
    if (!outlasting_.empty()) predecessor_->hurry();
  });
  deployer_.changed.on([this] {
    if (is_up_ && !supervisor_.is_stopping()) save_record();
  });
}

detail::ReleasePtr RunningApp::release_of(const AppConfig& config) {
  if (!config.rules.restart.schedule.empty()) (void)detail::Schedule::parse(config.rules.restart.schedule);
  auto launch = [this, config](int slot) {
    auto command = config.command_for(slot);
    if (config.preload) detail::add_preload(command);
    const auto& restart = config.rules.restart;
    if (config.preload && (!restart.restarts || !restart.schedule.empty())) command.env.set("BROOD_JOB", "1");
    store_->introduce_to(command);
    auto worker = inspector_ports_.start(std::move(command), slot, primary_);
    log_.follow(worker);
    announcer_.watch(*worker);
    return worker;
  };
  auto settings = dot_env_of(config);
  for (const auto* more : {&config.command.env.entries(), &config.command.args})
    settings.insert(settings.end(), more->begin(), more->end());
  return std::make_shared<const detail::Release>(
      detail::Release{config.rules, std::move(launch), config.release, std::move(settings)});
}

Task<bool> RunningApp::run(const Function<void()>& on_ready) {
  std::optional<Error> failure;
  bool orderly = false;
  try {
    orderly = co_await supervise(on_ready);
  } catch (const Error& error) {
    failure = error;
  }
  if (failure && !config().rules.restart.restarts && supervisor_.fleet().has_finished()) save_record();
  if (!has_handed_over_ && (has_app() || predecessor_ == nullptr)) {
    history_.add({.kind = "stop",
                  .summary = failure ? failure->what() : detail::join_clauses({"stopped", supervisor_.describe_stop()}),
                  .failed = failure.has_value()});
  }
  duties_.cancel();
  metrics_.reset();
  control_.reset();
  co_await history_.flushed();
  co_await recorder_.flushed();
  co_await log_.close(!config().rules.restart.restarts && supervisor_.fleet().has_finished());
  if (!failure) co_return orderly;
  const auto errors = co_await supervisor_.last_stderr();
  if (log_.shows_errors() || errors.empty()) throw Error(*failure);
  throw Error(failure->code(), failure->operation(), failure->subject(),
              fmt::format("{}\n{}", failure->cause(), errors));
}

Task<bool> RunningApp::supervise(const Function<void()>& on_ready) {
  detail::Supervisor::Turn turn;
  if (predecessor_ == nullptr) {
    co_await prepare_first_start();
  } else {
    // With it, no scheduled run begins while the old supervisor may still make it.
    turn = co_await supervisor_.take_turn();
    co_await predecessor_->wait_for_start();
    const auto& handover = predecessor_->handover();
    primary_.borrow_addresses(handover.addresses);
    primary_.set_active(handover.slots.stop_first);
    handover.slots.restore(supervisor_);
  }
  const auto decline = [this](int signal) {
    log_.warn(signal_name(signal) + " is ignored; send it to a worker's own pid");
  };
  const std::array handlers{on_signal(SIGHUP, [this] { on_hang_up(); }), on_signal(SIGUSR1, decline),
                            on_signal(SIGUSR2, decline)};
  duties_.add(store_->stay_available());
  auto supervising = supervisor_.run();
  duties_.add(turn ? take_over(std::move(turn)) : announce_when_up(on_ready));
  const bool orderly = co_await supervising;
  if (supervisor_.fleet().has_finished()) save_record();
  // A job may be done before it has been up for long enough to say so.
  if (orderly && supervisor_.fleet().has_finished() && !std::exchange(has_said_ready_, true)) {
    co_await recorder_.flushed();
    co_await log_.console_flushed();
    on_ready();
  }
  co_await outlasting_.wait();
  stopped.emit(supervisor_.describe_stop());
  co_return orderly;
}

// An app starts without a Redis that is away, since it may be back before it is needed.
Task<> RunningApp::check_redis() {
  if (!config().name_was_given)
    log_.inform(fmt::format("its keys on Redis begin with \"{}:\"; give --name if another app there is called that",
                            config().store.app));
  try {
    detail::PrimaryFinder finder(store_->config());
    co_await finder.connect();
  } catch (const Error& error) {
    if (error.code() == std::errc::not_supported) throw;
    log_.warn(fmt::format("its store cannot be used now: {}", error.what()));
  }
}

Task<> RunningApp::prepare_first_start() {
  for (const auto& warning : config().warnings) log_.warn(warning);
  if (store_->config().redis) co_await check_redis();
  history_.add({.kind = "start", .summary = "started from " + config().release.native()});
  if (invocation_.is_service && !config().source->detach)
    recorder_.mark_as_unit(config().store.state_name, name_.get());
  co_await run_build_step(config(), log_);
  Listener metrics;
  if (const auto address = config().metrics) {
    metrics = co_await listen({.host = address->host, .port = address->port, .exclusive = true});
    log_.inform(fmt::format("metrics are at http://{}/metrics", metrics.address().to_string()));
  }
  attend({}, std::move(metrics));
}

void RunningApp::attend(Fd control_socket, Listener metrics) {
  if (metrics.fd() >= 0) metrics_.emplace(std::move(metrics), *this);
  control_.emplace(name_, std::move(control_socket));
  control_->notice.on([this](const std::string& line) { log_.warn(line); });
  duties_.add(serve_control(*control_, *this));
  if (config().watch) duties_.add(reload_on_changes());
}

void RunningApp::on_hang_up() {
  if (ward_) kill(ward_->pid, SIGHUP);
  if (has_app()) duties_.add(reload_unasked(Deploy::Kind::reload));
}

void RunningApp::stop() {
  if (has_handed_over_) throw detail::RolloutError("has moved to a new supervisor", "ask again");
  recorder_.mark_stopped(config().store.state_name, name_.get());
  supervisor_.stop();
}

void RunningApp::save_record() {
  if (!config().source->detach || !has_app()) return;
  auto record = record_of(deployer_.releases(), supervisor_.fleet());
  record.name = name_.get();
  record.logs = log_.files();
  recorder_.save(std::move(record));
}

Task<> RunningApp::announce_when_up(const Function<void()>& on_ready) {
  co_await supervisor_.came_up();
  is_up_ = true;
  if (supervisor_.fleet().has_finished()) co_return;
  announcer_.on_came_up();
  warn_of_heap_limits();
  if (!supervisor_.is_stopping()) save_record();
  co_await recorder_.flushed();
  co_await log_.console_flushed();
  if (!std::exchange(has_said_ready_, true)) on_ready();
}

// V8 collects in earnest only near its limit, so the kernel would kill a worker first.
void RunningApp::warn_of_heap_limits() {
  const auto room = detail::Cgroup::own().memory_limit();
  double total = 0;
  for (const auto& driver : supervisor_.drivers()) total += driver.link()->heap_limit();
  if (!room || total <= static_cast<double>(*room)) return;
  const auto workers = supervisor_.drivers().size();
  log_.warn(fmt::format(
      "the heaps of {} may grow to {:.0f} MB, but the cgroup has {} MB; add --node-args=--max-old-space-size={}",
      detail::count_of(workers, "worker"), total / 0x1p20, *room >> 20U, (*room >> 20U) / workers / 2));
}

Task<> RunningApp::reload_unasked(Deploy::Kind kind) {
  const Deploy request{.kind = kind};
  try {
    co_await deploy(request);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is in the log.
  }
}

Task<> RunningApp::reload_on_changes() {
  try {
    SourceWatcher sources(config());
    while (true) {
      const auto file = co_await sources.changed();
      if (has_handed_over_) break;
      log_.inform(fmt::format("{} has changed", file.native()));
      co_await reload_unasked(Deploy::Kind::watch);
    }
  } catch (const Error& error) {
    log_.warn(fmt::format("--watch is off: could not {}", error.what()));
  }
}

AppStatus RunningApp::status() const {
  AppStatus status;
  status.name = name_.get();
  status.pid = getpid();
  status.state = is_up_ ? "running" : "starting";
  if (supervisor_.is_changing()) status.state = "changing";
  if (supervisor_.is_stopping()) status.state = "stopping";
  status.uptime = detail::in_seconds(Clock::now() - started_);
  status.memory = detail::Vitals::of(getpid()).resident_bytes;
  status.reloads = deployer_.successes();
  status.failed_reloads = deployer_.failures();
  status.dropped_lines = log_.dropped();
  if (!config().logs.out.empty()) status.log = config().logs.out;
  if (metrics_ && !has_handed_over_) status.metrics = "http://" + metrics_->server.address().to_string();
  status.store = detail::without_password(store_->config().url);
  status.release = config().release;
  status.linked_release = config().other_linked_release();
  fleet_status_.fill(status);
  if (status.canary) {
    status.state = "canary";
    status.canary->old.release = config().release;
    status.canary->fresh.release = deployer_.canary_release();
  }
  if (const auto* pool = primary_.dispatch_pool())
    status.dispatch = {static_cast<unsigned>(pool->size()), pool->clients, pool->queue_length()};
  return status;
}

}  // namespace brood::app
