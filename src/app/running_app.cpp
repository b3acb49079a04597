#include "app/running_app.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include <brood/core/signal.hpp>
#include <brood/io/file.hpp>

#include "app/build_step.hpp"
#include "app/config/env_file.hpp"
#include "app/control/control_server.hpp"
#include "app/control/metrics_server.hpp"
#include "app/source_watcher.hpp"
#include "base/cgroup.hpp"
#include "base/seconds.hpp"
#include "base/text.hpp"
#include "cluster/preload.hpp"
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

}  // namespace

RunningApp::RunningApp(const AppConfig& config, Invocation invocation)
    : invocation_(std::move(invocation)),
      name_(config.name, config.name_was_given),
      log_(config.logs, invocation_.shares_terminal ? name_.get() : ""),
      announcer_(log_, name_.get(), config.workers),
      store_(detail::StoreHost::find(config.store, true)),
      primary_(config.policy),
      supervisor_(primary_, config.workers, release_of(config)),
      fleet_status_(supervisor_),
      history_(config.store.state_name),
      deployer_(config, name_.get(), supervisor_, log_, history_,
                [this](const AppConfig& next) { return release_of(next); }) {
  primary_.sticky = config.sticky;
  primary_.inherited_sockets = invocation_.manager.sockets;
  supervisor_.events.notice.on([this](const std::string& line) { log_.warn(line); });
  supervisor_.events.gone.on([this](const detail::WorkerPtr& worker) { history_.add_departure(worker); });
  supervisor_.events.stopping.on([this] { invocation_.manager.notify("STOPPING=1"); });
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
  history_.add({.kind = "stop",
                .summary = failure ? failure->what() : detail::join_clauses({"stopped", supervisor_.describe_stop()}),
                .failed = failure.has_value()});
  co_await history_.flushed();
  co_await log_.close();
  if (!failure) co_return orderly;
  const auto errors = co_await supervisor_.last_stderr();
  if (log_.shows_errors() || errors.empty()) throw Error(*failure);
  throw Error(failure->code(), failure->operation(), failure->subject(),
              fmt::format("{}\n{}", failure->cause(), errors));
}

Task<bool> RunningApp::supervise(const Function<void()>& on_ready) {
  for (const auto& warning : config().warnings) log_.warn(warning);
  if (store_->config().redis && !config().name_was_given)
    log_.inform(fmt::format("its keys on Redis begin with \"{}:\"; give --name if another app there is called that",
                            config().store.app));
  history_.add({.kind = "start", .summary = "started from " + config().release.native()});
  co_await run_build_step(config(), log_);
  http::Server metrics;
  if (config().metrics) {
    metrics = co_await serve_metrics(*config().metrics, *this);
    metrics_url_ = "http://" + metrics.address().to_string();
    log_.inform(fmt::format("metrics are at {}/metrics", *metrics_url_));
  }
  ControlListener control(name_);
  control.notice.on([this](const std::string& line) { log_.warn(line); });
  TaskGroup duties;
  const auto on_hang_up = on_signal(SIGHUP, [&] { duties.add(reload_unasked(Deploy::Kind::reload)); });
  const auto decline = [this](int signal) {
    log_.warn(signal_name(signal) + " is ignored; send it to a worker's own pid");
  };
  const std::array on_user_signals{on_signal(SIGUSR1, decline), on_signal(SIGUSR2, decline)};
  duties.add(store_->stay_available());
  if (config().watch) duties.add(reload_on_changes());
  auto supervising = supervisor_.run();
  duties.add(serve_control(control, *this));
  duties.add(announce_when_up(on_ready));
  const bool orderly = co_await supervising;
  // A job may be done before it has been up for long enough to say so.
  if (orderly && supervisor_.fleet().has_finished() && !std::exchange(has_said_ready_, true)) {
    co_await log_.console_flushed();
    on_ready();
  }
  stopped.emit(supervisor_.describe_stop());
  co_return orderly;
}

Task<> RunningApp::announce_when_up(const Function<void()>& on_ready) {
  co_await supervisor_.came_up();
  is_up_ = true;
  if (supervisor_.fleet().has_finished()) co_return;
  announcer_.on_came_up();
  warn_of_heap_limits();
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
  try {
    co_await deploy({.kind = kind});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is in the log.
  }
}

Task<> RunningApp::reload_on_changes() {
  try {
    SourceWatcher sources(config());
    while (true) {
      const auto file = co_await sources.changed();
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
  status.metrics = metrics_url_;
  status.store = detail::without_password(store_->config().url);
  status.release = config().release;
  status.linked_release = config().other_linked_release();
  fleet_status_.fill(status);
  return status;
}

}  // namespace brood::app
