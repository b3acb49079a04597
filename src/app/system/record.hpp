#pragma once

#include "app/system/release_pin.hpp"

// What is remembered of each detached app: NAME.record in its state folder, which only its owner can read. It holds
// {"version": 1, "app": {...}} as JSON, after `escape_bytes`. A name has at most one record.

namespace brood::app {

struct AppRecord {
  /// The values of `state`. One that is wanted should run, whether or not it does. The last two are a job's.
  static constexpr std::string_view wanted = "wanted";
  static constexpr std::string_view stopped = "stopped";
  static constexpr std::string_view finished = "finished";
  static constexpr std::string_view failed = "failed";

  [[nodiscard]] std::filesystem::path file() const;

  std::string name;
  /// The name of its state folder.
  std::string state_name;
  AppLaunch launch;
  /// After a failed reload or a rollback: where its link then led, and what to run for as long as it still does.
  std::optional<std::string> refused_release;
  std::optional<ReleasePin> last_good;
  /// Its size, if `scale` has made that another than its settings give.
  std::optional<unsigned> workers;
  bool is_store_on_redis = false;
  /// Its files.
  std::vector<std::string> logs;
  std::string state;
  /// "exited with code 0".
  std::optional<std::string> result;
  /// When it was written, in seconds since 1970.
  double time = 0;
  /// A service manager has run the app since.
  bool has_unit = false;
  BROOD_FIELDS(name, state_name, launch, refused_release, last_good, workers, is_store_on_redis, logs, state, result,
               time, has_unit)
};

struct RecordList {
  /// By name.
  std::vector<AppRecord> apps;
  /// A line for each that cannot be read.
  std::vector<std::string> faults;
};

// These block.

RecordList read_records();
AppRecord read_record(const std::filesystem::path& file);
/// All of it or nothing, even if the power fails. It sets the time, and removes any other app's record of that name.
void write_record(AppRecord record);

}  // namespace brood::app
