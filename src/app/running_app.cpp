#include "app/running_app.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include <brood/core/signal.hpp>

#include "app/control/control_server.hpp"
#include "app/control/metrics_server.hpp"
#include "app/source_watcher.hpp"
#include "base/seconds.hpp"
#include "cluster/preload.hpp"
#include "core/blocking_call.hpp"
#include "supervise/vitals.hpp"

namespace brood::app {
namespace {

std::string state_of(const detail::SupervisedWorker& worker) {
  if (worker.retiring || worker.has_closed()) return "draining";
  return worker.is_ready() && worker.link->admitted ? "serving" : "starting";
}

WorkerStatus status_of(const detail::SupervisedWorker& worker) {
  const auto& link = *worker.link;
  const auto vitals = detail::Vitals::of(link.process.pid());
  WorkerStatus status;
  status.slot = link.slot;
  status.pid = link.process.pid();
  status.state = state_of(worker);
  status.uptime = detail::in_seconds(worker.uptime());
  status.cpu = worker.cpu_share();
  status.cpu_time = detail::in_seconds(vitals.cpu_time);
  status.memory = vitals.resident_bytes;
  if (link.speaks_cluster) status.loop_delay = detail::in_seconds(link.loop_delay());
  std::ranges::transform(worker.addresses, std::back_inserter(status.addresses), url_of);
  return status;
}

}  // namespace

RunningApp::RunningApp(AppConfig config, Invocation invocation)
    : config_(std::move(config)),
      invocation_(std::move(invocation)),
      name_(config_.name, config_.name_was_given),
      log_(config_.logs, invocation_.shares_terminal ? name_.get() : ""),
      announcer_(log_, name_.get(), config_.workers),
      store_(detail::StoreHost::find(config_.store, true)),
      primary_(config_.policy),
      supervisor_(primary_, config_.workers, release_of(config_)) {
  primary_.sticky = config_.sticky;
  primary_.inherited_sockets = invocation_.manager.sockets;
  supervisor_.events.notice.on([this](const std::string& line) { log_.warn(line); });
  supervisor_.events.stopping.on([this] { invocation_.manager.notify("STOPPING=1"); });
}

std::shared_ptr<const detail::Release> RunningApp::release_of(const AppConfig& config) {
  auto launch = [this, preload = config.preload, original = config.command](int slot) {
    auto command = original;
    if (preload) detail::add_preload(command);
    store_->introduce_to(command);
    auto worker = primary_.fork(command, slot);
    log_.follow(worker);
    announcer_.watch(*worker);
    return worker;
  };
  return std::make_shared<const detail::Release>(detail::Release{config.rules, std::move(launch)});
}

Task<bool> RunningApp::run(const Function<void()>& on_ready) {
  std::optional<Error> failure;
  bool orderly = false;
  try {
    orderly = co_await supervise(on_ready);
  } catch (const Error& error) {
    failure = error;
  }
  co_await log_.close();
  if (!failure) co_return orderly;
  if (log_.shows_errors() || supervisor_.last_words().empty()) throw Error(*failure);
  throw Error(failure->code(), failure->operation(), failure->subject(),
              fmt::format("{}\n{}", failure->cause(), supervisor_.last_words()));
}

Task<bool> RunningApp::supervise(const Function<void()>& on_ready) {
  for (const auto& warning : config_.warnings) log_.warn(warning);
  if (store_->config().redis && !config_.name_was_given)
    log_.inform(fmt::format("its keys on Redis begin with \"{}:\"; give --name if another app there is called that",
                            config_.store.app));
  http::Server metrics;
  if (config_.metrics) {
    metrics = co_await serve_metrics(*config_.metrics, *this);
    metrics_url_ = "http://" + metrics.address().to_string();
    log_.inform(fmt::format("metrics are at {}/metrics", *metrics_url_));
  }
  ControlListener control(name_);
  control.notice.on([this](const std::string& line) { log_.warn(line); });
  TaskGroup duties;
  const auto on_hang_up = on_signal(SIGHUP, [&] { duties.add(reload_unasked()); });
  const auto decline = [this](int signal) {
    log_.warn(signal_name(signal) + " is ignored; send it to a worker's own pid");
  };
  const std::array on_user_signals{on_signal(SIGUSR1, decline), on_signal(SIGUSR2, decline)};
  duties.add(store_->stay_available());
  if (config_.watch) duties.add(reload_on_changes());
  auto supervising = supervisor_.run();
  duties.add(serve_control(control, *this));
  duties.add(announce_when_up(on_ready));
  co_return co_await supervising;
}

Task<> RunningApp::announce_when_up(const Function<void()>& on_ready) {
  co_await supervisor_.came_up();
  is_up_ = true;
  announcer_.on_came_up();
  co_await log_.console_flushed();
  on_ready();
}

Task<std::string> RunningApp::reload(detail::Supervisor::Manner manner) {
  const auto began = Clock::now();
  const char* const verb = manner == detail::Supervisor::Manner::stop_first ? "restart" : "reload";
  try {
    auto reading = detail::call_blocking([running = config_] { return resolve_again(running); });
    auto fresh = co_await reading;
    co_await supervisor_.reload(release_of(fresh), manner);
    // A size that was set with `scale` stands until the configuration names another.
    const auto size_before = std::exchange(config_, std::move(fresh)).workers;
    if (config_.workers != size_before) co_await supervisor_.scale(config_.workers);
  } catch (const std::exception& error) {
    ++failed_reloads_;
    const auto cause = fmt::format("the {} failed, and the app {}", verb,
                                   status().serving() > 0 ? "goes on as it was" : "is down until a worker comes up");
    const std::string_view what = error.what();
    log_.warn(fmt::format("{}: {}", cause, what.substr(0, what.find('\n'))));
    throw Error(std::errc::operation_canceled, cause, "", what);
  }
  ++reloads_;
  auto report = fmt::format("{} has {}ed {} in {:.1f} s", name_.get(), verb, count_of_workers(supervisor_.size()),
                            detail::in_seconds(Clock::now() - began));
  log_.inform(report);
  for (const auto& warning : config_.warnings) {
    log_.warn(warning);
    report += "\n" + warning;
  }
  co_return report;
}

Task<std::string> RunningApp::scale(unsigned workers) {
  if (workers == 0 || workers > most_workers)
    throw Error(std::errc::invalid_argument, "cannot scale", "",
                fmt::format("an app has 1 to {} workers", most_workers));
  co_await supervisor_.scale(workers);
  const auto report = fmt::format("{} now has {}", name_.get(), count_of_workers(workers));
  log_.inform(report);
  co_return report;
}

Task<> RunningApp::reload_unasked() {
  try {
    co_await reload(detail::Supervisor::Manner::together);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is in the log.
  }
}

Task<> RunningApp::reload_on_changes() {
  try {
    SourceWatcher sources(config_);
    while (true) {
      const auto file = co_await sources.changed();
      log_.inform(fmt::format("{} has changed", file.native()));
      co_await reload_unasked();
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
  status.reloads = reloads_;
  status.failed_reloads = failed_reloads_;
  status.dropped_lines = log_.dropped();
  if (!config_.logs.out.empty()) status.log = config_.logs.out;
  status.metrics = metrics_url_;
  status.store = detail::without_password(store_->config().url);
  auto& workers = status.workers;
  for (const auto& worker : supervisor_.workers()) workers.push_back(status_of(*worker));
  for (int slot = 0; std::cmp_less(slot, supervisor_.size()); ++slot) {
    if (std::ranges::count(workers, slot, &WorkerStatus::slot) > 0) continue;
    workers.emplace_back().slot = slot;
    workers.back().state = "waiting";
  }
  for (auto& worker : workers) worker.restarts = supervisor_.restarts(worker.slot);
  std::ranges::sort(workers, {}, [](const WorkerStatus& worker) { return std::pair(worker.slot, -worker.uptime); });
  return status;
}

std::shared_ptr<detail::WorkerLink> RunningApp::worker_in(int slot) const {
  for (const auto& worker : supervisor_.workers()) {
    if (worker->link->slot == slot && state_of(*worker) == "serving") return worker->link;
  }
  return nullptr;
}

}  // namespace brood::app
