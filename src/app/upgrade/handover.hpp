#pragma once

#include "app/system/invocation.hpp"
#include "app/system/release_pin.hpp"
#include "supervise/supervisor.hpp"

// An upgrade. The old supervisor runs `brood succeed FD` of the new binary, which inherits its descriptors. Over FD it
// then gives three orders, as {"order": NAME, "detail": ...}, and each is answered with its "pid" and any "error":
//
//   prepare    read the `Handover`, and start nothing
//   start      start workers, and answer when they could serve
//   take over  take the clients, the commands and the name; the detail is the log's last lines
//
// If the link closes before the last, the successor stops. Afterwards the old one closes it when its workers have left
// and its store is closed, and any message from the successor asks it to hurry.
//
// Later binaries must go on reading what earlier ones send, so a field that is added is optional.

namespace brood::app {

inline constexpr int handover_version = 1;

/// How a slot's last run ended, and how many seconds ago.
struct PastResult {
  unsigned slot = 0;
  std::string why;
  bool ok = false;
  double age = 0;
  BROOD_FIELDS(slot, why, ok, age)
};

/// What a supervisor's slots are doing.
struct SlotsHandover {
  static SlotsHandover of(const detail::Supervisor& supervisor);
  /// Before it runs.
  void restore(detail::Supervisor& supervisor) const;

  unsigned count = 1;
  /// Each waits for its schedule, or for a command.
  bool are_idle = false;
  /// The old workers leave before the new ones start, and clients wait.
  bool stop_first = false;
  std::vector<PastResult> results;
  /// In seconds since 1970.
  std::optional<std::int64_t> next_run;
  BROOD_FIELDS(count, are_idle, stop_first, results, next_run)
};

/// All that a successor needs to know. It is sent after `escape_bytes`.
struct Handover {
  void pin(const Releases& releases);
  /// Reads the app's settings afresh, and so may block.
  [[nodiscard]] Releases resolve_releases(OptionParser parse_options) const;
  [[nodiscard]] std::vector<int> descriptors() const;

  int version = handover_version;
  std::string name;
  std::string state_name;
  Invocation invocation;
  ReleasePin current;
  std::vector<ReleasePin> earlier;
  std::optional<ReleasePin> rejected;
  SlotsHandover slots;
  std::vector<detail::LentAddress> addresses;
  int name_lock = -1;
  int control_socket = -1;
  std::optional<int> metrics_socket;
  std::optional<int> store_claim;
  std::string store_socket;
  BROOD_FIELDS(version, name, state_name, invocation, current, earlier, rejected, slots, addresses, name_lock,
               control_socket, metrics_socket, store_claim, store_socket)
};

}  // namespace brood::app
