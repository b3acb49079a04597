#include "app/control/profile_server.hpp"

#include <fmt/core.h>

#include <brood/core/join.hpp>

#include "base/scope_exit.hpp"
#include "io/pairs.hpp"

namespace brood::app {
namespace {

/// The one in that slot, or else the busiest or the largest.
const detail::WorkerDriver& worker_to_profile(const ControlRequest& request, const detail::Supervisor& supervisor) {
  const auto interest = [&](const detail::WorkerDriver& driver) {
    const auto& seen = driver.worker()->seen;
    const bool fits = driver.link()->is_admitted() && request.slot.value_or(driver.link()->slot) == driver.link()->slot;
    return std::pair(fits, request.heap == true ? static_cast<double>(seen.memory) : seen.cpu_share);
  };
  const auto found = std::ranges::max_element(supervisor.drivers(), {}, interest);
  if (found == supervisor.drivers().end() || !interest(*found).first)
    throw Error(std::errc::no_such_process, "cannot profile",
                request.slot ? fmt::format("worker {}", *request.slot) : "it", "no such worker is serving");
  if (!found->link()->runs_own_shutdown())
    throw Error(std::errc::not_supported, "cannot profile", "it",
                "only Node workers with Brood's preload can be; try `perf record -p PID`");
  return *found;
}

}  // namespace

Task<> serve_profile(Channel& client, const ControlRequest& request, detail::Supervisor& supervisor) {
  const bool heap = request.heap == true;
  detail::Supervisor::Turn turn;
  if (heap) turn = co_await supervisor.take_turn();
  const auto& chosen = worker_to_profile(request, supervisor);
  const auto worker = chosen.worker();
  const auto link = chosen.link();
  // A snapshot blocks its loop and doubles its memory. Its keep-alive clients first get a moment to move.
  if (heap) worker->is_paused = true;
  const detail::ScopeExit resume([&] { worker->is_paused = worker->is_paused && !heap; });
  if (heap && supervisor.fleet().slots().size() > 1) co_await sleep(std::chrono::seconds(1));

  auto [ours, theirs] = detail::open_socket_pair();
  client.send(Object{{"result", Object{{"slot", link->slot}, {"pid", link->process.pid()}}}},
              Handle(Handle::Kind::native, std::move(ours)));
  std::optional<Value> outcome;
  Condition changed;
  const auto on_done = link->channel().events().internal_message.subscribe([&](const Message& message) {
    if (message.value["cmd"] != "NODE_BROOD_PROFILED" || message.value["id"] != theirs.get()) return;
    outcome = message.value;
    changed.notify_all();
  });
  const auto on_gone = link->channel().events().disconnect.subscribe([&] { changed.notify_all(); });
  // The descriptor stays open meanwhile, so its number tells this profile from any other.
  link->channel().send(
      Object{{"cmd", "NODE_BROOD_PROFILE"},
             {"body", Object{{"id", theirs.get()}, {"heap", heap}, {"milliseconds", request.milliseconds}}}},
      Handle(Handle::Kind::native, Fd::copy_of(theirs.get())));
  while (!outcome && link->process.connected()) co_await changed;
  if (!outcome) throw Error(std::errc::no_such_process, "cannot profile", "it", "the worker has left meanwhile");
  if (const Value& error = (*outcome)["error"]; error.is<std::string>())
    throw Error(std::errc::io_error, "cannot profile", "it", error.get<std::string>());
}

}  // namespace brood::app
