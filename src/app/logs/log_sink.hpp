#pragma once

#include <memory>

#include <brood/core/task.hpp>

#include "app/logs/log_file.hpp"

namespace brood::app {

/// Writes lines on a thread of its own, so that the loop never waits for a disk or a reader. A slow destination
/// slows those who await `room`. One that is stuck or full loses lines, which are counted and later owned up to.
class LogSink {
 public:
  explicit LogSink(LogFile file);
  LogSink(const LogSink&) = delete;
  LogSink& operator=(const LogSink&) = delete;
  ~LogSink();

  void write(std::string_view lines);
  /// Each also finishes when the destination is stuck.
  Task<> room();
  Task<> flushed();

  [[nodiscard]] std::uint64_t dropped() const noexcept;

 private:
  struct Shared;
  Task<> until_below(std::size_t backlog);

  std::shared_ptr<Shared> shared_;
  bool started_ = false;
};

}  // namespace brood::app
