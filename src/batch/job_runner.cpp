#include "batch/job_runner.hpp"

#include <brood/core/join.hpp>

#include "base/scope_exit.hpp"
#include "process/program_path.hpp"

namespace brood::detail {
namespace {

Task<> spool_output(Stream& output, Spool& spool) {
  while (const auto piece = co_await output.read()) spool.append(*piece);
}

bool is_shortage(std::errc code) {
  return code == std::errc::too_many_files_open || code == std::errc::too_many_files_open_in_system ||
         code == std::errc::resource_unavailable_try_again || code == std::errc::not_enough_memory;
}

}  // namespace

Task<> JobRunner::run(BatchJob& job) {
  auto& report = job.report;
  std::vector<std::string> all_values;
  for (const auto& input : job.inputs) all_values.insert(all_values.end(), input.begin(), input.end());
  const JobValues values{all_values, report.number, job.slot};
  const auto began = Clock::now();
  do {
    job.out = {};
    report.failure = co_await attempt(job, values);
  } while (report.attempts++ < options_->retries && !report.failure.empty());
  report.time = Clock::now() - began;
}

// Each folder of PATH that lacks the program would cost every job a failed exec.
const std::string& JobRunner::path_of(const std::string& program) {
  if (program != last_program_.first) last_program_ = {program, find_program(program, env_).value_or(program)};
  return last_program_.second;
}

// Where the system allows fewer at once than were asked for, fewer run.
Task<ChildProcess> JobRunner::launch(std::vector<std::string> words) {
  const Args args(std::vector(words.begin() + 1, words.end()));
  // A time limit gives the job a process group to end. `kill_tree` would too, but would also cut off a helper that
  // is still writing when the job's first process exits.
  const Duration limit = options_->timeout > Duration::zero() ? options_->timeout : std::chrono::years(100);
  while (true) {
    try {
      co_return spawn(
          path_of(words.front()), args,
          {.env = env_, .argv0 = words.front(), .timeout = limit, .stdio = {Stdio::ignore, Stdio::pipe, Stdio::pipe}});
    } catch (const Error& error) {
      if (running_ == 0 || !is_shortage(error.code())) throw;
    }
    co_await one_ended_;
  }
}

Task<std::string> JobRunner::attempt(BatchJob& job, JobValues values) {
  const ScopeExit tell_next([this] { one_ended_.notify_one(); });
  ChildProcess child;
  try {
    if (options_->dry_run) {
      job.out.append(command_->describe(values) + "\n");
      co_return "";
    }
    child = co_await launch(command_->fill(values));
  } catch (const Error& error) {
    const bool is_the_inputs_fault =
        error.code() == std::errc::argument_list_too_long || error.code() == std::errc::invalid_argument;
    if (!is_the_inputs_fault && command_->has_fixed_program()) throw;
    co_return std::string("could not ") + error.what();
  }
  ++running_;
  const ScopeExit leave([this] { --running_; });
  const auto [out, err, status] =
      co_await all(spool_output(child.out(), job.out), spool_output(child.err(), job.err), child.wait());
  if (child.timed_out()) co_return "timed out";
  co_return status.ok() ? "" : status.to_string();
}

}  // namespace brood::detail
