#pragma once

#include <brood/process/child_process.hpp>

#include "process/child_stdio.hpp"
#include "process/process.hpp"

namespace brood::detail {

/// What a `ChildProcess` refers to: the process, its streams and its channel, and the order of their events.
class Child : public std::enable_shared_from_this<Child> {
 public:
  enum class Ending : std::uint8_t { none, asked, timed_out, aborted };

  /// `defaults` are the modes of the first three descriptors where the options name none.
  static std::shared_ptr<Child> start(std::string_view program, const Args& args, const ProcessOptions& options,
                                      StdioDefaults defaults);

  Child(const LaunchPlan& plan, ChildStdio& ends, const ProcessOptions& options);

  static Task<ExitStatus> wait(std::shared_ptr<Child> self);
  static Task<ExitStatus> stop(std::shared_ptr<Child> self);
  /// Sets out to end it and its descendants.
  void end(Ending reason);
  /// The handle is gone.
  void drop() noexcept;
  void set_referenced(bool referenced) noexcept;

  [[nodiscard]] Ending ending() const noexcept { return ending_; }

  Process process;
  std::vector<Stream> streams;
  Channel channel;

  /// Stands in for the events of a channel that the child does not have.
  Channel::Events unused_events;
  ChildProcess::Events events;

 private:
  static Task<> report(std::shared_ptr<Child> self);
  static Task<> end_tree(std::shared_ptr<Child> self);
  void end_tree_once();
  Task<> end_when_stopped(std::stop_token token);
  Task<> relieve_outputs();

  std::vector<std::shared_ptr<ChildOutput>> outputs_;
  Timer deadline_;
  TaskGroup helpers_;
  Condition changed_;
  Duration kill_grace_;
  int kill_signal_;
  Ending ending_ = Ending::none;
  bool kill_tree_;
  bool detached_;
  bool referenced_ = true;
  bool exit_reported_ = false;
  bool ending_tree_ = false;
};

}  // namespace brood::detail
