#pragma once

#include "cluster/link/traffic.hpp"
#include "supervise/expected_ports.hpp"

namespace brood::detail {

class StderrTail;

/// What has been seen of a worker's process. Its driver writes these, and the core decides what they mean.
struct Observations {
  /// A port that it was refused, until it has shown that it can do without.
  struct Refusal {
    std::string cause;
    TimePoint since;
  };

  void note_ports(std::vector<OpenPort> open, TimePoint now);
  void note_refusal(std::string cause, TimePoint now);
  void note_report(const TrafficReport& report, TimePoint now);
  /// Draws the conclusions that only take time.
  void note_time(TimePoint now);

  std::vector<OpenPort> ports;
  std::optional<TimePoint> first_listened_at;
  TimePoint ports_changed_at{};
  /// It has held a port for longer than it takes to look for a free one.
  bool was_server = false;
  std::optional<Refusal> refusal;

  bool said_ready = false;
  /// Empty once it has passed its health check.
  std::string health_obstacle;
  /// The key of the port that answered it.
  std::string health_port;

  /// Its loop has turned since this time.
  TimePoint responsive_at{};
  /// How long its loop has stood still, apart from time in a debugger or with the whole machine frozen.
  Duration stalled{};
  std::uint64_t memory = 0;
  /// What it held when it had just come up.
  std::uint64_t fresh_memory = 0;
  /// Of one core, over the last second.
  double cpu_share = 0;

  /// None from a worker that does not count its requests.
  std::optional<TimePoint> reported_at;
  TrafficReport traffic;
  /// Over the last second or so.
  double requests_per_second = 0;
  double errors_per_second = 0;

  /// None if it could not be started.
  std::optional<int> pid;
  /// False for a program that is supervised as it is, and has its clients to itself.
  bool is_managed = true;
  /// A program that was given a port to listen on.
  bool is_proxied = false;
  std::optional<TimePoint> disconnected_at;
  /// "exited with code 1".
  std::optional<std::string> exit;
  ExitStatus exit_status;
  bool was_out_of_memory = false;
  /// Where its JavaScript stood when it was killed for being stuck.
  std::string stack;
  /// Null if nobody reads its output.
  std::shared_ptr<StderrTail> stderr_tail;

 private:
  TimePoint rate_since_{};
  TrafficReport before_;
};

}  // namespace brood::detail
