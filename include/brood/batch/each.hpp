#pragma once

#include <brood/process/child_process.hpp>

namespace brood::batch {

/// What became of one job.
struct JobReport {
  /// From 1, in the order of the inputs.
  std::uint64_t number = 0;
  /// With spaces between its columns, and between several.
  std::string input{};
  /// "exited with code 1", or empty if it succeeded.
  std::string failure{};
  int attempts = 0;
  Duration time{};
};

struct Tally {
  /// The jobs that have been read so far, and whether that is all.
  std::uint64_t inputs = 0;
  bool has_read_all = false;
  std::uint64_t succeeded = 0;
  std::uint64_t failed = 0;
  /// Done in an earlier run.
  std::uint64_t skipped = 0;
};

struct EachEvents {
  /// Before each piece of a job's output is written.
  Event<std::string_view> printing;
  /// After all of it has been.
  Event<JobReport> finished;
  Event<Tally> progress;
};

struct EachOptions {
  /// How many at once. 0 is one for each usable core.
  unsigned jobs = 0;
  /// Inputs end with a NUL, not a line break. Empty ones are skipped either way.
  bool null_separated = false;
  /// The command's words are joined into a script for /bin/sh. An input is still one word, and never code.
  bool shell = false;
  /// Prints in the order of the inputs, not of finishing.
  bool keep_order = false;
  /// Begins each line with the job's input and a tab.
  bool tag = false;
  /// Prints each command instead of running it.
  bool dry_run = false;
  /// For one attempt, with all that it has started. Zero is no limit.
  Duration timeout{};
  /// How many more times to try a job that fails. Only its last attempt's stdout is printed.
  int retries = 0;
  /// After a failure, `soon` starts no more jobs, and `now` also ends those that run.
  enum class Halt : std::uint8_t { never, soon, now } halt = Halt::never;
  /// A file that gets a line for each job once its output has been written.
  TextView joblog{};
  /// Skips the inputs that the log shows to have succeeded. It must be of the same command.
  bool resume = false;
  /// These must outlive the task. By default, this process's own stdout and stderr.
  Stream* out = nullptr;
  Stream* err = nullptr;
  EachEvents* events = nullptr;
  /// Splits each input into columns, `{1}`, `{2}` and so on: one character, or a pattern as for `grep -E`.
  TextView colsep{};
  /// How many inputs a job gets at most. `{}` is then a word for each.
  unsigned inputs_per_job = 1;
  /// Each input is a whole command for /bin/sh, so it must be trusted. Give no other command.
  bool commands = false;
};

/// Runs the command once for each input, beginning before the inputs end, and prints each job's output in one piece.
/// In its words `{}` is the input, `{.}` that without its extension, `{/}` its last part, `{//}` its folder, `{/.}`
/// its last part without the extension, `{#}` its number, and `{%}` the slot that it runs in, from 1. With none of
/// these, the input is appended.
///
/// A job that fails is counted; a command that cannot be run at all is thrown. Cancelling it ends every job's
/// processes.
Task<Tally> each(Args command, Stream inputs, EachOptions options = {});

}  // namespace brood::batch
