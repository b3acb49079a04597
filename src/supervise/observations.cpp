#include "supervise/observations.hpp"

#include <algorithm>

#include "base/seconds.hpp"

namespace brood::detail {

void Observations::note_ports(std::vector<OpenPort> open, TimePoint now) {
  note_time(now);
  if (open.size() != ports.size()) ports_changed_at = now;
  ports = std::move(open);
  if (!first_listened_at && !ports.empty()) first_listened_at = now;
}

void Observations::note_refusal(std::string cause, TimePoint now) {
  refusal = {std::move(cause), refusal ? refusal->since : now};
}

void Observations::note_report(const TrafficReport& report, TimePoint now) {
  constexpr Duration shortest_window = std::chrono::milliseconds(800);
  traffic = report;
  const bool is_first = !std::exchange(reported_at, now);
  if (!is_first && now - rate_since_ < shortest_window) return;
  const double window = in_seconds(now - std::exchange(rate_since_, now));
  const auto before = std::exchange(before_, report);
  if (is_first) return;
  requests_per_second = (report.started - before.started) / window;
  errors_per_second = (report.failed - before.failed) / window;
}

void Observations::note_time(TimePoint now) {
  // An app that still runs this long after it was refused one port, and has another, can do without it.
  constexpr Duration time_to_cope = std::chrono::seconds(1);
  if (refusal && !exit && !ports.empty() && now - refusal->since >= time_to_cope) refusal.reset();
  was_server |= std::ranges::any_of(ports, [&](const OpenPort& port) { return now - port.since > longest_probe; });
}

}  // namespace brood::detail
