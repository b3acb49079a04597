#include "supervise/supervised_worker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <brood/core/join.hpp>

#include "base/seconds.hpp"
#include "supervise/vitals.hpp"
#include "supervise/worker_request.hpp"

namespace brood::detail {
namespace {

using namespace std::chrono_literals;

/// An app that still runs this long after it was refused one port, and has another, can do without it.
constexpr Duration time_to_cope = 1s;
/// A dying worker's channel closes a moment before its exit can be seen.
constexpr Duration exit_lag = 250ms;
constexpr Duration health_check_pause = 100ms;
constexpr Duration health_check_limit = 10s;

}  // namespace

SupervisedWorker::SupervisedWorker(std::shared_ptr<WorkerLink> worker, Supervision rules, Habit expected, bool on_trial)
    : link(std::move(worker)),
      rules_(std::move(rules)),
      expected_(link->speaks_cluster ? std::move(expected) : Habit{.listens = false}) {
  link->main_stream = expected_.main_stream;
  on_listening_ = link->events.listening.subscribe([this](const Listening& listening) {
    if (std::ranges::find(addresses, listening) == addresses.end()) addresses.push_back(listening);
    on_addresses_changed();
  });
  on_listen_failed_ = link->listen_failed.subscribe([this](const Error& error) {
    listen_error_ = error;
    if (!coping_.pending()) coping_ = cope_with_refusal();
  });
  on_stopped_listening_ =
      link->stopped_listening.subscribe([this](const Listening& closed) { on_stopped_listening(closed); });
  // Also because messages that nobody reads would block those of the protocol behind them.
  on_message_ = link->process.events().message.subscribe([this](const Message& message) {
    said_ready_ |= message.value == "ready";
    changed_.notify_all();
  });
  on_disconnect_ = link->process.events().disconnect.subscribe([this] { changed_.notify_all(); });
  on_exit_ = link->process.events().exit.subscribe([this] { changed_.notify_all(); });
  watchers_.add(become_ready(on_trial || rules_.checks_readiness()));
  watchers_.add(watch_vitals());
}

// Express 5 only tells its callback of a refusal, and its worker would then idle for ever.
Task<> SupervisedWorker::cope_with_refusal() {
  co_await sleep(time_to_cope);
  const auto listens = co_await within(until_listening(), RestartPolicy::time_to_listen - time_to_cope);
  if (!listens) co_return condemn("");
  listen_error_.reset();
  changed_.notify_all();
}

void SupervisedWorker::on_stopped_listening(const Listening& closed) {
  const auto found = std::ranges::find_if(addresses, [&](const Listening& open) {
    return open.datagram == closed.datagram && open.address.port == closed.address.port &&
           open.address.path == closed.address.path;
  });
  if (found != addresses.end()) addresses.erase(found);
  on_addresses_changed();
}

void SupervisedWorker::on_addresses_changed() {
  constexpr auto grace = RestartPolicy::time_to_listen;
  if (!first_listened_) first_listened_ = Clock::now();
  if (Clock::now() - *first_listened_ < grace) addresses_at_start_ = addresses.size();
  // Its channel keeps a Node worker alive after `server.close()`.
  time_to_reopen_ = has_closed() ? set_timeout([this] { condemn("has closed its servers"); }, grace) : Timer();
  time_to_reopen_.unref();
  changed_.notify_all();
}

void SupervisedWorker::condemn(std::string cause) {
  if (!fault_) fault_ = std::move(cause);
  changed_.notify_all();
}

SupervisedWorker::Habit SupervisedWorker::habit() const noexcept {
  if (is_server_ || !addresses.empty()) return {true, addresses_at_start_, link->main_stream};
  return is_ready() ? Habit{.listens = false} : expected_;
}

bool SupervisedWorker::is_lost() const {
  return fault_ || link->process.status() || (link->speaks_cluster && !link->process.connected());
}

Task<> SupervisedWorker::until_listening(std::size_t count) {
  while (addresses.size() < count) co_await changed_;
}

Task<> SupervisedWorker::pass_health_check() {
  obstacle_ = fmt::format("it did not answer GET {}", rules_.health_path);
  while (true) {
    try {
      const auto streams = http_streams_of(*link);
      for (const auto& stream : streams) {
        const auto reply = co_await timeout(get_from_worker(link, stream, rules_.health_path), health_check_limit);
        if (reply.status < 300) {
          link->main_stream = stream;
          co_return;
        }
        obstacle_ = fmt::format("it answered GET {} with {}", rules_.health_path, reply.status);
        if (reply.status != 404) break;
      }
    } catch (const Error& error) {
      obstacle_ = fmt::format("the health check could not {}", error.what());
    }
    co_await sleep(health_check_pause);
  }
}

Task<> SupervisedWorker::pass_checks(bool limited) {
  obstacle_ = "it did not listen";
  if (expected_.listens == true || !rules_.health_path.empty()) {
    co_await until_listening();
  } else if (!expected_.listens.has_value() && !rules_.wait_ready) {
    co_await within(until_listening(), RestartPolicy::time_to_listen);
  }
  // Its first port may be only for metrics. The wait is bounded, since the new code may have fewer.
  const auto patience = std::min(RestartPolicy::time_to_listen * 2, rules_.ready_timeout / 2);
  if (limited && !rules_.wait_ready) co_await within(until_listening(expected_.addresses), patience);
  obstacle_ = "it did not send \"ready\"";
  while (rules_.wait_ready && !said_ready_) co_await changed_;
  if (!rules_.health_path.empty()) co_await pass_health_check();
}

Task<> SupervisedWorker::become_ready(bool limited) {
  Timer deadline;
  if (limited) {
    deadline = set_timeout(
        [this] { condemn(fmt::format("was not ready within {} s: {}", in_seconds(rules_.ready_timeout), obstacle_)); },
        rules_.ready_timeout);
  }
  co_await pass_checks(limited);
  ready_since_ = Clock::now();
  changed_.notify_all();
}

Task<> SupervisedWorker::ready() {
  while (!is_ready() || is_lost()) co_await changed_;
}

Task<> SupervisedWorker::came_up() {
  co_await ready();
  co_await sleep(std::max(Duration::zero(), *ready_since_ + rules_.min_uptime - Clock::now()));
  is_server_ |= !addresses.empty();
  while (listen_error_ || is_lost()) co_await changed_;
}

Task<> SupervisedWorker::watch_vitals() {
  const Duration period = rules_.stuck_timeout > 0s ? std::min<Duration>(1s, rules_.stuck_timeout / 4) : 1s;
  Task<bool> ping;
  // Counted in looks, so that time for which the whole machine was suspended is not held against it.
  Duration silence{};
  for (Vitals last; !is_lost();) {
    if (link->speaks_cluster && !ping.pending()) ping = link->ping();
    co_await sleep(period);
    const auto now = Vitals::of(link->process.pid());
    cpu_share_ = std::max(0.0, in_seconds(now.cpu_time - std::exchange(last, now).cpu_time) / in_seconds(period));
    if (rules_.max_memory > 0 && now.resident_bytes > rules_.max_memory) {
      condemn(fmt::format("uses {} MB of memory, past its limit of {} MB", now.resident_bytes >> 20U,
                          rules_.max_memory >> 20U));
    }
    const bool excused = !is_ready() || !link->has_answered() || now.traced || link->is_debugged;
    silence = excused || link->silence() < period / 2 ? 0s : silence + period;
    if (rules_.stuck_timeout > 0s && std::min(silence, link->silence()) >= rules_.stuck_timeout && !retiring) {
      condemn(fmt::format("is stuck: its loop has not turned for {} s", in_seconds(rules_.stuck_timeout)));
      link->process.kill(SIGKILL);
    }
  }
}

Task<SupervisedWorker::Loss> SupervisedWorker::lost() {
  while (!is_lost()) co_await changed_;
  Loss loss{.life = {.uptime = uptime(), .was_ready = is_ready()},
            .cause = fault_.value_or("left the cluster"),
            .last_words = {}};
  if (!fault_ && !link->process.status()) co_await within(link->process.events().exit.next(), exit_lag);
  const auto status = link->process.status();
  if (listen_error_) {
    loss.life.blocked = true;
    loss.cause = std::string("could not ") + listen_error_->what();
  } else if (status && !fault_) {
    loss.cause = status->to_string();
  }
  if (link->last_words) loss.last_words = co_await link->last_words(status.has_value());
  co_return loss;
}

Task<> SupervisedWorker::left_cluster() {
  while (link->process.connected()) co_await changed_;
}

Task<bool> SupervisedWorker::retire(int signal, Clock::time_point drain_end, std::optional<Duration> idle_grace) {
  retiring = true;
  auto& process = link->process;
  const auto until = [](Clock::time_point time) { return std::max(Duration::zero(), time - Clock::now()); };
  if (!link->speaks_cluster) {
    process.kill(signal);
  } else if (!link->drain(signal, until(drain_end), idle_grace)) {
    co_await within(left_cluster(), until(drain_end));
    // One with nothing more to do now exits by itself, and a signal would cut that short.
    co_await within(process.wait(), std::min(exit_lag, rules_.kill_timeout / 2));
    process.kill(signal);
  }
  co_await within(process.wait(), until(drain_end + rules_.kill_timeout));
  const bool killed = process.kill(SIGKILL);
  co_await process.wait();
  co_return !killed;
}

}  // namespace brood::detail
