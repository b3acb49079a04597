#include <fmt/core.h>

#include <cstdio>

#include <brood/base/cores.hpp>
#include <brood/cluster/cluster.hpp>
#include <brood/core/signal.hpp>

#include "base/signal_block.hpp"
#include "cluster/loop_cluster.hpp"
#include "supervise/supervisor.hpp"

namespace brood::cluster {
namespace {

/// Failures are ignored: a closed terminal is no reason to stop serving.
void say(std::string_view line) {
  const detail::SignalBlock no_sigpipe(SIGPIPE);
  if (std::fputs(fmt::format("brood: {}\n", line).c_str(), stderr) < 0) no_sigpipe.discard_pending();
}

Task<> reload_and_report(detail::Supervisor& supervisor, std::shared_ptr<const detail::Release> release) {
  try {
    co_await supervisor.reload(release, detail::Supervisor::Manner::together);
    say("reloaded");
  } catch (const Error& error) {
    say(fmt::format("the reload failed: {}", error.what()));
  }
}

}  // namespace

Task<bool> supervise(SuperviseOptions options) {
  const detail::Supervision rules{.drain_timeout = options.drain_timeout,
                                  .kill_timeout = options.kill_timeout,
                                  .min_uptime = options.min_uptime,
                                  .stuck_timeout = options.stuck_timeout};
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
