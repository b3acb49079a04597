#pragma once

#include <brood/process/child_process.hpp>

namespace brood {

/// What a finished program printed, and how it ended.
struct Output {
  std::string out;
  /// At most `max_buffer` bytes: the tail of a longer one, after a line that says how much is missing.
  std::string err;
  ExitStatus status;
  bool err_cut = false;
};

/// A program that was started and went wrong. `code()` is `timed_out`, `operation_canceled` for its stop token,
/// `no_buffer_space` for stdout past `max_buffer`, and otherwise `io_error`.
class ExecError : public Error {
 public:
  ExecError(std::errc code, std::string_view command, std::string_view cause, Output output);

  /// What it had printed by then.
  [[nodiscard]] const Output& output() const noexcept { return *output_; }

 private:
  std::shared_ptr<const Output> output_;
};

/// Runs a command with /bin/sh, or `options.shell`, and captures its output. Its stdin is empty unless there
/// is `input`. As in Node, any ending but code 0 is an error. Cancelling it ends the program and its descendants.
///
/// Never build the command from other people's text: `exec_file` passes arguments as they are.
Task<Output> exec(std::string_view command, const ProcessOptions& options = {});

/// Like `exec`, without a shell.
Task<Output> exec_file(TextView program, const Args& args = {}, const ProcessOptions& options = {});

// These block. They need no loop, and hold up this thread's loop if it has one.

Output exec_sync(std::string_view command, const ProcessOptions& options = {});
Output exec_file_sync(TextView program, const Args& args = {}, const ProcessOptions& options = {});
/// Like `exec_file_sync`, but an exit code or a signal is a result, in `status`.
[[nodiscard]] Output spawn_sync(TextView program, const Args& args = {}, const ProcessOptions& options = {});

}  // namespace brood
