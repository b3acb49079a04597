#include "supervise/aftermath.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace brood::detail {

Cuts Cuts::of(const SupervisedWorker& worker) noexcept {
  const auto& traffic = worker.seen.traffic;
  if (worker.life.state == WorkerState::draining) return {.streams = traffic.closed_streams};
  return {.requests = traffic.requests, .streams = traffic.closed_streams + traffic.streams};
}

std::string describe_cuts(const Cuts& cuts) {
  std::vector<std::string> parts;
  if (cuts.requests > 0) parts.push_back(count_of(cuts.requests, "request"));
  if (cuts.streams > 0) parts.push_back(count_of(cuts.streams, "open stream"));
  if (parts.empty()) return "";
  return fmt::format("{} {} cut", fmt::join(parts, " and "), cuts.requests + cuts.streams == 1 ? "was" : "were");
}

std::string describe_departures(std::span<const WorkerPtr> retired) {
  Cuts cuts;
  int killed = 0;
  int draining = 0;
  double unfinished = 0;
  for (const auto& worker : retired) {
    const auto own = Cuts::of(*worker);
    cuts = {cuts.requests + own.requests, cuts.streams + own.streams};
    if (worker->must_be_killed) ++killed;
    if (worker->life.state != WorkerState::draining) continue;
    ++draining;
    unfinished += worker->seen.traffic.requests;
  }
  return join_clauses({describe_cuts(cuts), killed > 0 ? count_of(killed, "worker") + " had to be killed" : "",
                       draining > 0 ? fmt::format("still draining: {} with {}", count_of(draining, "worker"),
                                                  count_of(unfinished, "request"))
                                    : ""});
}

std::string describe_survivors(const Fleet& fleet, const Release& failed, TimePoint began) {
  std::size_t old = 0;
  std::size_t fresh = 0;
  std::size_t in_place = 0;
  for (std::size_t number = 0; const auto& slot : fleet.slots()) {
    if (fleet.has_ended(number++) && slot.last_result.value_or(Fleet::Result{.why = "", .ok = true}).ok) ++old;
    if (!slot.worker || slot.worker->life.state != WorkerState::serving || slot.worker->listens_nowhere()) continue;
    const auto& worker = *slot.worker;
    const bool is_restarted = worker.life.started >= began;
    if (is_restarted && worker.release.get() == &failed) {
      ++fresh;
    } else {
      ++(is_restarted && worker.release->folder == failed.folder ? in_place : old);
    }
  }
  const auto size = fleet.slots().size();
  if (old == size) return "goes on as it was";
  if (old + fresh + in_place == 0) return "is down until a worker comes up";
  std::vector<std::string> parts;
  const auto add = [&](std::size_t count, std::string_view what) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count_of(count, "worker"), what));
  };
  add(old, "on the old code");
  add(fresh, "on the new code");
  add(in_place, "started again from the files that are now in place");
  add(size - old - fresh - in_place, "down");
  return fmt::format("has {}", fmt::join(parts, " and "));
}

}  // namespace brood::detail
