#include "app/upgrade/handover.hpp"

#include <algorithm>

#include "base/seconds.hpp"

namespace brood::app {

SlotsHandover SlotsHandover::of(const detail::Supervisor& supervisor) {
  const auto& fleet = supervisor.fleet();
  SlotsHandover slots;
  slots.count = static_cast<unsigned>(fleet.slots().size());
  slots.are_idle = true;
  for (unsigned number = 0; number < slots.count; ++number) {
    const auto& slot = fleet.slots()[number];
    const bool is_server = (slot.worker ? slot.worker->legacy() : slot.expected).listens == true;
    slots.are_idle &= fleet.has_ended(number);
    slots.stop_first |= !is_server || slot.release->rules.never_overlaps;
    if (const auto& result = slot.last_result)
      slots.results.push_back({number, result->why, result->ok, detail::in_seconds(Clock::now() - result->at)});
  }
  if (const auto time = supervisor.next_run()) slots.next_run = time->time_since_epoch().count();
  return slots;
}

void SlotsHandover::restore(detail::Supervisor& supervisor) const {
  for (const auto& result : results) {
    const auto age = std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(result.age));
    supervisor.restore_result(result.slot, {result.why, result.ok, Clock::now() - age});
  }
  if (next_run) supervisor.resume_schedule(detail::Schedule::Time(std::chrono::seconds(*next_run)));
}

void Handover::pin(const Releases& releases) {
  state_name = releases.current.store.state_name;
  current = ReleasePin::of(releases.current);
  std::ranges::transform(releases.earlier, std::back_inserter(earlier), ReleasePin::of);
  if (releases.rejected) rejected = ReleasePin::of(*releases.rejected);
}

Releases Handover::resolve_releases(OptionParser parse_options) const {
  auto fresh = resolve_launch(current.launch, parse_options);
  fresh.store.state_name = state_name;
  fresh.rules.restart.starts_at_once = !slots.are_idle;
  Releases releases{current.applied_to(fresh, parse_options)};
  for (const auto& release : earlier) releases.earlier.push_back(release.applied_to(fresh, parse_options));
  if (rejected) releases.rejected = rejected->applied_to(fresh, parse_options);
  return releases;
}

std::vector<int> Handover::descriptors() const {
  std::vector<int> numbers{name_lock, control_socket};
  for (const auto& number : {metrics_socket, store_claim}) {
    if (number) numbers.push_back(*number);
  }
  for (const auto& address : addresses) {
    for (const auto& socket : address.sockets) numbers.push_back(socket.fd);
  }
  return numbers;
}

}  // namespace brood::app
