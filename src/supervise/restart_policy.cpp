#include "supervise/restart_policy.hpp"

#include <algorithm>

namespace brood::detail {
namespace {

constexpr int tries = 3;
/// One that was ready may have been brought down by a request, or killed from outside.
constexpr int tries_if_ready = 6;

}  // namespace

std::optional<Duration> RestartPolicy::after_death(std::size_t slot, const Life& life) {
  auto& [quick_deaths, out_of_tries] = slots_.at(slot);
  if (came_up_ && life.was_ready && life.uptime >= min_uptime && !life.blocked) {
    quick_deaths = 0;
    return Duration::zero();
  }
  quick_deaths = std::min(quick_deaths + 1, 20);
  out_of_tries = !came_up_ && (life.blocked || quick_deaths >= (life.was_ready ? tries_if_ready : tries));
  if (out_of_tries) return std::nullopt;
  return quick_deaths == 1 ? Duration::zero() : std::min(longest_delay, first_delay * (1 << (quick_deaths - 2)));
}

bool RestartPolicy::hopeless() const noexcept { return !came_up_ && std::ranges::all_of(slots_, &Slot::out_of_tries); }

}  // namespace brood::detail
