#pragma once

#include <chrono>
#include <limits>

#include "launched_child.hpp"

namespace brood::addon {

/// Feeds and reads a child's pipes until it has exited and they have ended, by the rules of Node's `spawnSync`.
class BlockingRun {
 public:
  using Clock = std::chrono::steady_clock;

  struct Pipe {
    /// Otherwise it is read.
    bool is_input = false;
    std::string_view unwritten;
    std::string output;
    /// Kept open, since the child may also write to it.
    Fd ended_input;
  };

  /// One for each of the child's descriptors.
  std::vector<Pipe> pipes;
  std::optional<Clock::time_point> deadline;
  /// For all pipes together.
  double max_buffer = std::numeric_limits<double>::infinity();
  int kill_signal = 0;

  /// Returns 0, or the first error's number below zero.
  int run(LaunchedChild& child);

 private:
  void write_to(Fd& socket, Pipe& pipe);
  void read_from(Fd& socket, Pipe& pipe);
  void give_up(int error);
  void end_survivors();

  LaunchedChild* child_ = nullptr;
  double bytes_read_ = 0;
  int error_ = 0;
  int pipe_error_ = 0;
};

}  // namespace brood::addon
