#pragma once

#include "app/config/app_options.hpp"
#include "app/logs/log_sink.hpp"
#include "app/logs/slot_files.hpp"

namespace brood::app {

/// Everything that an app's workers and its supervisor say, and where that goes.
class AppLog {
 public:
  /// `label` goes in each worker's mark, for when several apps share a terminal.
  AppLog(LogConfig config, std::string label);

  /// Passes on its output until that ends.
  void follow(const std::shared_ptr<detail::WorkerLink>& worker);

  /// The supervisor's own lines. They also reach its terminal when the rest goes to files.
  void inform(std::string_view line) { say(*out_, console_out_, line); }
  void warn(std::string_view line) { say(*err_, console_err_, line); }

  /// Finishes when the supervisor's own lines have reached its terminal.
  Task<> console_flushed();
  /// For a job, whose output is its result: a reader that is late slows it down, and loses nothing.
  void keep_every_line();
  /// For after the last worker has gone. Unless it `waits_for_reader`, it gives up on one that is stuck.
  Task<> close(bool waits_for_reader);

  /// The last lines of all.
  [[nodiscard]] std::string_view recent(std::size_t lines) const noexcept;
  /// Puts the lines of the supervisor before this one ahead of those.
  void inherit_recent(const std::string& lines) { recent_.insert(0, lines); }
  /// Those that together have each line once.
  [[nodiscard]] std::vector<std::string> files() const;
  [[nodiscard]] std::uint64_t dropped() const noexcept;
  /// Whether whoever started the app sees its workers' errors.
  [[nodiscard]] bool shows_errors() const noexcept { return err_ == console_err_; }

  Event<std::string> appended;

 private:
  using Sink = std::shared_ptr<LogSink>;

  void say(LogSink& sink, const Sink& console, std::string_view line);
  void record(LogSink& sink, LogSink* combined, const std::string& lines);
  /// Opens each file once. `usual` is for an empty path.
  Sink sink_at(const std::string& path, const Sink& usual);
  Sink sink_for_slot(const std::string& path, int slot, const Sink& usual);
  Task<> pass_on(std::shared_ptr<detail::WorkerLink> worker, std::shared_ptr<detail::StderrTail> errors);

  LogConfig config_;
  std::string label_;
  std::map<std::string, Sink> files_;
  Sink console_out_;
  Sink console_err_;
  Sink out_;
  Sink err_;
  Sink combined_;
  PidFiles pid_files_;
  std::string recent_;
  TaskGroup readers_;
};

}  // namespace brood::app
