#pragma once

#include <memory>

#include <brood/core/task.hpp>

#include "app/logs/log_file.hpp"

namespace brood::app {

/// Writes lines on a thread of its own, so that the loop never waits for a disk or a reader. A slow destination
/// slows those who await `room`. For one that is stuck, 64 MiB are kept. Lines past that, or that a full disk refuses,
/// are counted and later owned up to.
class LogSink {
 public:
  explicit LogSink(LogFile file);
  LogSink(const LogSink&) = delete;
  LogSink& operator=(const LogSink&) = delete;
  ~LogSink();

  void write(std::string_view lines);
  /// From now on no line is dropped for being late: `room` waits instead, however long that takes.
  void keep_every_line() noexcept { keeps_every_line_ = true; }
  /// From now on `room` finishes at once, so that the workers' last output can be taken in.
  void stop_pacing() noexcept;
  /// Each also finishes when the destination is stuck.
  Task<> room();
  Task<> flushed();
  /// However long that takes.
  Task<> all_written();
  /// For the end: what is still unwritten counts as dropped.
  void give_up() noexcept { has_given_up_ = true; }

  [[nodiscard]] std::uint64_t dropped() const noexcept;

 private:
  struct Shared;
  template <class Ready>
  Task<> until(Ready ready);

  std::shared_ptr<Shared> shared_;
  bool started_ = false;
  bool keeps_every_line_ = false;
  bool paces_ = true;
  bool has_given_up_ = false;
};

}  // namespace brood::app
