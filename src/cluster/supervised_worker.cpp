#include "cluster/supervised_worker.hpp"

#include <brood/core/join.hpp>

namespace brood::detail {
namespace {

using namespace std::chrono_literals;

/// An app that is refused a port has this long to take another. Express 5 only tells its callback, and its
/// worker would then idle for ever.
constexpr Duration time_to_find_a_port = 1s;
/// A dying worker's channel closes a moment before its exit can be seen.
constexpr Duration exit_lag = 250ms;

}  // namespace

SupervisedWorker::SupervisedWorker(std::shared_ptr<WorkerLink> worker) : link(std::move(worker)) {
  on_listening_ = link->events.listening.subscribe([this] {
    listened_ = true;
    changed_.notify_all();
  });
  on_listen_failed_ = link->listen_failed.subscribe([this](const Error& error) {
    listen_error_ = error;
    time_to_cope_ = set_timeout(
        [this] {
          stranded_ = !listened_;
          if (!stranded_) listen_error_.reset();
          changed_.notify_all();
        },
        time_to_find_a_port);
  });
  on_disconnect_ = link->process.events().disconnect.subscribe([this] { changed_.notify_all(); });
}

Task<> SupervisedWorker::came_up() {
  const auto change = [this]() -> Task<> { co_await changed_; };
  while (listen_error_ || !RestartPolicy::is_up(life())) {
    const Duration until_next_look = listened_ ? 50ms : RestartPolicy::min_uptime;
    co_await within(change(), until_next_look);
  }
}

Task<SupervisedWorker::Loss> SupervisedWorker::lost() {
  while (link->process.connected() && !stranded_) co_await changed_;
  Loss loss{.life = life(), .cause = "left the cluster"};
  if (!stranded_) co_await within(link->process.wait(), exit_lag);
  if (listen_error_) {
    loss.life.blocked = true;
    loss.cause = std::string("could not ") + listen_error_->what();
  } else if (const auto status = link->process.status()) {
    loss.cause = status->to_string();
  }
  co_return loss;
}

Task<> SupervisedWorker::left_cluster() {
  while (link->process.connected()) co_await changed_;
}

Task<bool> SupervisedWorker::retire(int signal, Clock::time_point drain_end, Duration kill_after) {
  auto& process = link->process;
  const auto until = [](Clock::time_point time) { return std::max(Duration::zero(), time - Clock::now()); };
  if (link->has_preload && process.connected()) {
    link->ask_to_drain(signal, until(drain_end));
  } else {
    link->disconnect();
    co_await within(left_cluster(), until(drain_end));
    // One with nothing more to do now exits by itself, and a signal would cut that short.
    co_await within(process.wait(), std::min(exit_lag, kill_after / 2));
    process.kill(signal);
  }
  co_await within(process.wait(), until(drain_end + kill_after));
  const bool killed = process.kill(SIGKILL);
  co_await process.wait();
  co_return !killed;
}

}  // namespace brood::detail
