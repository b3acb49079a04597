#include "supervise/restart_policy.hpp"

#include <algorithm>

namespace brood::detail {
namespace {

using namespace std::chrono_literals;

constexpr unsigned tries = 3;
/// One that was ready may have been brought down by a request, or killed from outside.
constexpr unsigned tries_if_ready = 6;

}  // namespace

bool RestartPolicy::is_completion(const Life& life, const RestartRules& rules) {
  if (!life.exit_code || life.blocked) return false;
  const bool is_job = !rules.restarts || (!rules.schedule.empty() && !life.was_server);
  return (is_job && life.exit_code == 0) || std::ranges::count(rules.stop_exit_codes, *life.exit_code) > 0;
}

std::optional<Duration> RestartPolicy::after_death(std::size_t slot, const Life& life, const RestartRules& rules) {
  auto& [quick_deaths, backoff, out_of_tries, has_ended] = slots_.at(slot);
  const bool completed = is_completion(life, rules);
  // A script that is run again after each pause, or at the next time on its schedule, need never last.
  const bool repeats = (rules.delay && life.exit_code == 0) || (!rules.schedule.empty() && !rules.restarts);
  came_up_ |= completed || (repeats && !life.blocked);
  const bool was_quick =
      !came_up_ || life.blocked || life.uptime < rules.young || (!life.was_ready && life.exit_code != 0);
  quick_deaths = was_quick ? quick_deaths + 1 : 0;
  has_ended = completed || !rules.restarts || (rules.max_restarts && quick_deaths >= *rules.max_restarts);
  const bool is_spent = !rules.max_restarts && quick_deaths >= (life.was_ready ? tries_if_ready : tries);
  out_of_tries = !came_up_ && (has_ended || life.blocked || is_spent);
  if (has_ended || out_of_tries) return std::nullopt;
  if (rules.backoff)
    return backoff = backoff == 0s || life.uptime >= 30s ? *rules.backoff : std::min<Duration>(backoff * 3 / 2, 15s);
  if (rules.delay) return rules.delay;
  return quick_deaths <= 1 ? 0s : std::min(longest_delay, first_delay * (1 << std::min(quick_deaths - 2, 16U)));
}

bool RestartPolicy::hopeless() const noexcept { return !came_up_ && std::ranges::all_of(slots_, &Slot::out_of_tries); }

}  // namespace brood::detail
