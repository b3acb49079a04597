#include <fmt/core.h>

#include <cstdio>

#include <brood/base/cores.hpp>
#include <brood/cluster/cluster.hpp>
#include <brood/core/signal.hpp>

#include "base/signal_block.hpp"
#include "base/text.hpp"
#include "cluster/loop_cluster.hpp"
#include "supervise/supervisor.hpp"

namespace brood::cluster {
namespace {

/// Failures are ignored: a closed terminal is no reason to stop serving.
void say(std::string_view line) {
  const detail::SignalBlock no_sigpipe(SIGPIPE);
  if (std::fputs(fmt::format("brood: {}\n", line).c_str(), stderr) < 0) no_sigpipe.discard_pending();
}

Task<> reload_and_report(detail::Supervisor& supervisor, detail::ReleasePtr release) {
  try {
    auto turn = co_await supervisor.take_turn();
    const auto rollout = detail::Rollout::reload(release);
    const auto outcome = co_await supervisor.roll_out(rollout);
    turn.reset();
    const auto departures = co_await supervisor.see_off(outcome.retired);
    say(detail::join_clauses({"reloaded", outcome.judgement, departures}));
  } catch (const Error& error) {
    say(fmt::format("the reload failed, and {}", error.what()));
  }
}

}  // namespace

Task<bool> supervise(SuperviseOptions options) {
  detail::Supervision rules{.kill_timeout = options.kill_timeout,
                            .min_uptime = options.min_uptime,
                            .probation = options.probation,
                            .stuck_timeout = options.stuck_timeout};
  if (options.drain_timeout) rules.limit_drain(*options.drain_timeout);
  if (options.policy) setup_primary({.scheduling_policy = options.policy});
  const auto release = [&](bool from_disk) {
    return std::make_shared<const detail::Release>(
        detail::Release{rules, [from_disk](int slot) { return detail::fork_supervised(slot, from_disk); }});
  };
  detail::Supervisor supervisor(detail::loop_primary(), options.workers > 0 ? options.workers : available_parallelism(),
                                release(false));
  supervisor.events.notice.on([](const std::string& line) { say(line); });
  TaskGroup reloads;
  const auto on_hang_up = on_signal(SIGHUP, [&] { reloads.add(reload_and_report(supervisor, release(true))); });
  co_return co_await supervisor.run();
}

}  // namespace brood::cluster
