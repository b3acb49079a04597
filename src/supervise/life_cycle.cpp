#include "supervise/life_cycle.hpp"

#include <array>

namespace brood::detail {
namespace {

std::optional<WorkerState> state_after(WorkerState state, LifeEvent event) noexcept {
  using enum WorkerState;
  const auto only_if = [](bool allowed, WorkerState next) { return allowed ? std::optional(next) : std::nullopt; };
  switch (event) {
    case LifeEvent::passed_checks: return only_if(state == starting, ready);
    case LifeEvent::probation_began: return only_if(state == ready, on_probation);
    case LifeEvent::put_in_service:
      return only_if(state == ready || state == on_probation || state == standing_by, serving);
    case LifeEvent::traffic_handed_over: return only_if(state == serving, standing_by);
    case LifeEvent::retired: return only_if(state < draining, draining);
    case LifeEvent::drained: return only_if(state == draining, stopping);
    case LifeEvent::exited: return only_if(state != gone, gone);
  }
  return std::nullopt;
}

}  // namespace

bool advance(WorkerLife& life, LifeEvent event, TimePoint now, std::string_view why) {
  const auto next = state_after(life.state, event);
  if (!next) return false;
  life.state = *next;
  life.since = now;
  if (*next == WorkerState::ready) life.ready_at = now;
  if (life.is_leaving() && life.why.empty()) life.why = why;
  return true;
}

std::string_view name_of(WorkerState state) noexcept {
  constexpr std::array<std::string_view, 8> names{"starting", "ready",    "probation", "serving",
                                                  "standby",  "draining", "stopping",  "gone"};
  return names[static_cast<std::size_t>(state)];
}

}  // namespace brood::detail
