#pragma once

#include <brood/core/event.hpp>
#include <brood/core/task_group.hpp>

#include "app/system/record.hpp"
#include "supervise/fleet.hpp"

namespace brood::app {

/// All but its name and its logs.
AppRecord record_of(const Releases& releases, const detail::Fleet& fleet);

/// Keeps a running app's record up to date, off the loop.
class Recorder {
 public:
  void save(AppRecord record);
  /// These two change the record of the app in that state folder, if it has one.
  void mark_stopped(const std::string& state_name, const std::string& name);
  void mark_as_unit(const std::string& state_name, const std::string& name);

  Task<> flushed() { return writing_.wait(); }

  /// Lines for the app's log.
  Event<std::string> notice;

 private:
  void queue(Function<void()> write);
  Task<> write_pending();

  std::deque<Function<void()>> pending_;
  bool is_writing_ = false;
  TaskGroup writing_;
};

}  // namespace brood::app
