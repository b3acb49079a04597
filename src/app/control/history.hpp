#pragma once

#include <filesystem>

#include <brood/value/convert.hpp>

#include "supervise/supervised_worker.hpp"

// An app's recent deaths and deploys, which `brood why` shows. They are kept in history.json in its state folder, as
// {"version": 1, "events": [...]}, oldest first.

namespace brood::app {

/// As `brood why --json` prints it.
struct HistoryEvent {
  /// "death", "completion" for a job that succeeded, or what was done to the app: "start", "stop", "reload" and so on.
  std::string kind;
  /// Seconds since 1970.
  double time = 0;
  /// "exited with code 1".
  std::string summary;
  bool failed = false;
  /// The same thing may have happened this many times in a row; the other fields are then those of the last.
  unsigned count = 1;

  std::optional<int> slot{};
  std::optional<int> pid{};
  std::optional<double> uptime{};
  std::optional<int> exit_code{};
  std::optional<std::string> signal{};
  std::optional<bool> out_of_memory{};
  /// Where a stuck Node worker stood.
  std::optional<std::string> stack{};
  std::optional<std::string> stderr_tail{};
  BROOD_FIELDS(kind, time, summary, failed, count, slot, pid, uptime, exit_code, signal, out_of_memory, stack,
               stderr_tail)
};

/// Its file in a state folder.
std::filesystem::path history_file(const std::filesystem::path& state_folder);
/// None if there is no file yet.
std::vector<HistoryEvent> read_history(const std::filesystem::path& state_folder);

/// Adds to an app's history, off the loop. A history that cannot be written costs only its events.
class History {
 public:
  explicit History(std::string state_name) : state_name_(std::move(state_name)) {}

  /// It sets the time.
  void add(HistoryEvent event);
  /// For a worker that has gone. One that was merely retired is left out.
  void add_departure(const detail::WorkerPtr& worker);
  /// With all that has been added.
  Task<std::vector<HistoryEvent>> read();
  Task<> flushed();

 private:
  Task<> add_death(detail::WorkerPtr worker);
  Task<> write_pending();

  std::string state_name_;
  std::vector<HistoryEvent> pending_;
  bool is_writing_ = false;
  TaskGroup work_;
};

}  // namespace brood::app
