#pragma once

#include <optional>
#include <string>

#include "supervise/supervision.hpp"

namespace brood::detail {

/// In the order of a life. Only `standing_by` leads back, to `serving`, when a rollout fails.
enum class WorkerState : std::uint8_t { starting, ready, on_probation, serving, standing_by, draining, stopping, gone };

enum class LifeEvent : std::uint8_t {
  passed_checks,
  probation_began,
  put_in_service,
  traffic_handed_over,
  retired,
  drained,
  exited,
};

/// Where a worker is in its life. Only `advance` changes it.
struct WorkerLife {
  WorkerState state = WorkerState::starting;
  TimePoint started{};
  /// When it entered the state.
  TimePoint since = started;
  std::optional<TimePoint> ready_at{};
  /// Why it is leaving: "exited with code 1". The first reason stands.
  std::string why{};

  [[nodiscard]] bool is_leaving() const noexcept { return state >= WorkerState::draining; }
};

/// False, and no change, if the event means nothing in the worker's state.
bool advance(WorkerLife& life, LifeEvent event, TimePoint now, std::string_view why = {});

/// As `brood status` shows it.
std::string_view name_of(WorkerState state) noexcept;

}  // namespace brood::detail
